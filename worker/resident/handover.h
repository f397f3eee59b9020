/* Moves a service's state between its resident's thread and the fleet, in pieces. To the worker the
 * state is only bytes. Each function blocks, and gives up once `stop_fd` is readable.
 * broker/ops/resident/handover.h is the other end. */
#pragma once
#include "base/settings.h"
#include "proto/client.h"

/* Starts with its first four members set. It connects when it is first used. */
typedef struct {
    const settings_t *settings;
    int64_t worker_id, resident_id;
    int stop_fd;
    client_t *client;
    int64_t pieces; /* how many have been saved */
} handover_t;

void handover_disconnect(handover_t *self);

/* Stores the next piece of the state. */
int handover_save(handover_t *self, bytes_t piece, fault_t *fault);
/* Fetches a service that this worker has taken over. The body of `*ret_order` is the order that
 * starts it, and its saved state, if any, is appended to `state`. */
int handover_fetch(handover_t *self, message_t **ret_order, buffer_t *state, fault_t *fault);
