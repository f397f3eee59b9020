/* The zygotes that residents are split from: one for each kind and set of packages, started when it
 * is first needed. All of a worker's threads share it. */
#pragma once
#include "proto/wire.h"
#include "worker/slot/zygote.h"

typedef struct zygote_pool zygote_pool_t;

zygote_pool_t *zygote_pool_new(const host_t *host);
void zygote_pool_destroy(zygote_pool_t **self_p);

/* The module of ours whose run() is the agent of a "box" or a "service". */
const char *zygote_pool_agent(bytes_t kind);

/* Opens and starts a cell as an order's `start` says. Building its packages is given up once
 * `stop_fd` is readable. The caller destroys `*ret_zygote` in any case. */
int zygote_pool_open(zygote_pool_t *self, wire_t *start, int stop_fd, zygote_t **ret_zygote,
                     cell_t *cell, fault_t *fault);
/* Has the next cell built, like the last that was opened. */
void zygote_pool_build_spares(zygote_pool_t *self);
