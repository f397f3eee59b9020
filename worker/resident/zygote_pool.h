/* The zygotes that residents' cells are forked from. There is one for each kind of resident and set
 * of packages, started when it is first needed. The residents' threads share the pool. */
#pragma once
#include "proto/wire.h"
#include "worker/slot/zygote.h"

typedef struct zygote_pool zygote_pool_t;

zygote_pool_t *zygote_pool_new(const host_t *host);
void zygote_pool_destroy(zygote_pool_t **self_p);

/* Returns the Python module whose run() is the agent of a "box" or a "service". */
const char *zygote_pool_agent(bytes_t kind);

/* Opens and starts a cell as an order's `start` says. Building its packages is given up once
 * `stop_fd` is readable. The caller destroys `*ret_zygote` in any case. */
int zygote_pool_open(zygote_pool_t *self, wire_t *start, int stop_fd, zygote_t **ret_zygote,
                     cell_t *cell, fault_t *fault);
/* Has each zygote build a spare cell like the last one that it opened, so that the next resident
 * starts at once. */
void zygote_pool_build_spares(zygote_pool_t *self);
