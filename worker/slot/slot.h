/* A slot is a thread of the worker that runs one job at a time. It takes jobs from the dispatcher,
 * and keeps its own zygotes warm between them. slot/attempt.c is the path of one job. */
#pragma once
#include "base/mailbox.h"
#include "worker/host.h"

typedef struct slot slot_t;

/* Starts the thread, which takes job_t from `jobs` and puts job_update_t in `updates`. The thread
 * and its cells are pinned to `core`, unless that is -1. */
int slot_new(const host_t *host, int core, mailbox_t *jobs, mailbox_t *updates, slot_t **ret_slot,
             fault_t *fault);
/* Call this after `jobs` has been closed. */
void slot_destroy(slot_t **self_p);
