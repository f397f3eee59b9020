/* Connects the cell of one run to the network. The slot starts the bridge, which has a thread:
 *
 *     cell ── tap ── this thread, with the firewall ── socket ── passt ── the host's sockets
 *
 * passt turns frames into ordinary connections. Each run gets its own, so none outlives it. */
#pragma once
#include "base/bytes.h"
#include "worker/grants/networks.h"

typedef struct tap_bridge tap_bridge_t;

/* Returns once passt answers. It borrows `tap_fd` and `listed`. A failure is -ECHILD. */
int tap_bridge_new(int tap_fd, const networks_t *listed, tap_bridge_t **ret_bridge, fault_t *fault);
void tap_bridge_destroy(tap_bridge_t **self_p);

/* Stops the bridge. If it has refused any address, this appends a warning that names the first and
 * says why. */
void tap_bridge_finish(tap_bridge_t *self, buffer_t *warning);
