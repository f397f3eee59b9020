/* A thread that runs one job at a time. */
#pragma once
#include "base/mailbox.h"
#include "worker/host.h"

typedef struct slot slot_t;

/* Takes job_t from `jobs` and puts job_update_t in `updates`. It and its cells keep to `core`,
 * unless that is -1. */
int slot_new(const host_t *host, int core, mailbox_t *jobs, mailbox_t *updates, slot_t **ret_slot,
             fault_t *fault);
/* After `jobs` has been closed. */
void slot_destroy(slot_t **self_p);
