/* The network of one run:
 *
 *     cell ── tap ── this thread, with the gate ── socket ── passt ── the host's sockets
 *
 * passt turns frames into ordinary connections. Each run gets its own, so none outlives it. */
#pragma once
#include "base/fault.h"

typedef struct relay relay_t;

/* Returns once passt answers. It borrows `tap_fd`. A failure is -ECHILD. */
int relay_new(int tap_fd, relay_t **ret_relay, fault_t *fault);
void relay_destroy(relay_t **self_p);
