/* Turns what a job needs (the network, hosts, the main memory, programs) and the packages that it
 * requires into the profile of its cell. A slot calls it before each job that executes a user's
 * code. */
#pragma once
#include "worker/grants/runtimes.h"
#include "worker/grants/zygote_profile.h"
#include "worker/job.h"

/* Starts as {0}, which grants nothing. */
typedef struct {
    profile_t profile; /* The caller fills in the modules. */
    buffer_t pinned;   /* NAME==VERSION of each package and program, separated by spaces */
    buffer_t binaries;
} grants_t;

/* Fails if this worker cannot provide everything, whatever the broker believes. */
int grants_gather(grants_t *self, const host_t *host, runtimes_t *runtimes, const job_t *job,
                  fault_t *fault);
/* Appends the job's FRAME_GRANTS, if its reflex declares secrets or hosts. */
void grants_add_frame(const job_t *job, buffer_t *frames);
void grants_free(grants_t *self);
