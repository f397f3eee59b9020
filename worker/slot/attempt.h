/* One attempt at a job: from its files, through a cell, to its result. */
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
    client_t *client; /* for blobs */
    zygotes_t *zygotes;
    source_cache_t *source_cache;
    runtimes_t *runtimes;
} slot_resources_t;

/* Puts job_update_t in `updates`: the job's logs as they come, and then its end. */
void attempt_serve(const slot_resources_t *slot, job_t *job);
