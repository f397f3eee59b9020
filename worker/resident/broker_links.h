/* A worker's connections for its residents: one to every broker on its list, each with a thread,
 * since a call may come through any of them. They take turns to sync. */
#pragma once
#include "worker/host.h"

typedef struct broker_links broker_links_t;

int broker_links_new(const host_t *host, int64_t worker_id, broker_links_t **ret_links,
                     fault_t *fault);
/* Ends every resident too. */
void broker_links_destroy(broker_links_t **self_p);
