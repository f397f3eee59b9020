/* A worker's connections for its residents: one to every broker on its list, each with a thread,
 * since a call may come through any of them. They take turns to sync. */
#pragma once
#include "worker/slot/zygote.h"

typedef struct lines lines_t;

int lines_new(const host_t *host, int64_t worker_id, lines_t **ret_lines, fault_t *fault);
/* Ends every resident too. */
void lines_destroy(lines_t **self_p);
