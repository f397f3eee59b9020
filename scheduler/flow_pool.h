/* The threads that take flows' steps (flows/engine.h). The scheduler's main thread only nudges
 * them, so no flow can delay the expiry of leases. Each thread has its own connection and takes one
 * step at a time, so a slow flow keeps one thread while the others go on. */
#pragma once
#include "base/settings.h"

typedef struct flow_pool flow_pool_t;

int flow_pool_start(const settings_t *settings, flow_pool_t **ret_pool, fault_t *fault);
/* Waits for the steps that are under way. */
void flow_pool_destroy(flow_pool_t **self_p);

/* Has a thread look for flows that are due. It returns at once. */
void flow_pool_nudge(flow_pool_t *self);
