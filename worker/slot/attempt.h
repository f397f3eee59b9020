/* One attempt at a job, on a slot's thread. It fetches the job's source and files, opens a cell as
 * the job's row in base/kinds.def says, runs the job there, and packs the result for the
 * dispatcher. */
#pragma once
#include "base/mailbox.h"
#include "proto/client.h"
#include "worker/grants/runtimes.h"
#include "worker/job.h"
#include "worker/slot/source_cache.h"
#include "worker/slot/zygotes.h"

/* What a slot keeps from job to job. */
typedef struct {
    const host_t *host;
    mailbox_t *updates;
    client_t *client; /* The slot's own connection to a broker, for chunks. */
    zygotes_t *zygotes;
    source_cache_t *source_cache;
    runtimes_t *runtimes;
} slot_resources_t;

/* Runs the job. It puts job_update_t in the slot's `updates`: the job's logs as they come, and then
 * its result. */
void attempt_serve(const slot_resources_t *slot, job_t *job);
