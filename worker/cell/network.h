/* Sets up a cell's own network namespace. The job process calls it before it drops its
 * capabilities. The namespace has no way out but the descriptors that the slot is sent: a socket
 * (worker/grants/proxy.h) and a tap device (worker/grants/tap_bridge.h). */
#pragma once
#include "worker/cell/profile.h"

typedef struct {
    int socket_fd, tap_fd;
} network_fds_t;

/* Brings loopback up and makes the socket, unless `network` is NETWORK_NONE. For NETWORK_EXTERNAL
 * it also makes the tap device. */
int network_raise(network_t network, network_fds_t *ret_fds, fault_t *fault);
