/* Sets up a cell's own network namespace. The job process calls it before it drops its
 * capabilities. The namespace has no way out but a tap device, whose other end the slot holds
 * (worker/grants/tap_bridge.h). */
#pragma once
#include "worker/cell/profile.h"

/* Brings loopback up, unless `network` is NETWORK_NONE. For NETWORK_EXTERNAL it also makes the tap
 * device. */
int network_raise(network_t network, int *ret_tap_fd, fault_t *fault);
