/* From what a job needs and requires to the profile of its cell. */
#pragma once
#include "worker/grants/runtimes.h"
#include "worker/grants/zygote_profile.h"
#include "worker/job.h"

/* Starts as {0}, which grants nothing. */
typedef struct {
    profile_t profile; /* without its modules */
    buffer_t pinned;   /* NAME==VERSION of each package and program, separated by spaces */
    buffer_t binaries;
} grants_t;

/* Fails if this worker cannot provide it all, whatever the broker believes. */
int grants_gather(grants_t *self, const host_t *host, runtimes_t *runtimes, const job_t *job,
                  fault_t *fault);
void grants_free(grants_t *self);
