/* One attempt at a job: from its files, through a cell, to its result. */
#pragma once
#include "base/mailbox.h"
#include "proto/client.h"
#include "worker/grants/runtimes.h"
#include "worker/job.h"
#include "worker/slot/programs.h"
#include "worker/slot/zygotes.h"

/* What a slot keeps from job to job. */
typedef struct {
    const host_t *host;
    mailbox_t *news;
    client_t *client; /* for blobs */
    zygotes_t *zygotes;
    programs_t *programs;
    runtimes_t *runtimes;
} outfit_t;

/* Puts job_news_t in `news`: the job's logs as they come, and then its end. */
void attempt_serve(const outfit_t *outfit, job_t *job);
