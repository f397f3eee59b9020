/* The zygotes that residents are split from: one for each kind and set of packages, started when it
 * is first needed. All of a worker's threads share it. */
#pragma once
#include "proto/wire.h"
#include "worker/slot/zygote.h"

typedef struct nursery nursery_t;

nursery_t *nursery_new(const host_t *host);
void nursery_destroy(nursery_t **self_p);

/* The module of ours whose run() is the agent of a "box" or a "service". */
const char *nursery_agent(bytes_t kind);

/* Opens and starts a cell as an order's `start` says. Building its packages is given up once
 * `stop_fd` is readable. The caller destroys `*ret_zygote` in any case. */
int nursery_open(nursery_t *self, wire_t *start, int stop_fd, zygote_t **ret_zygote, cell_t *cell,
                 fault_t *fault);
/* Has the next cell built, like the last that was opened. */
void nursery_restock(nursery_t *self);
