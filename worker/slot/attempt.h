/* One attempt at a job, on a slot's thread. It fetches the job's source and files, opens a cell as
 * the job's row in base/kinds.def says, runs the job there, and packs the result for the
 * dispatcher. A job in a repository first gets what lies beneath its overlay (workspace.h). */
#pragma once
#include "worker/job.h"
#include "worker/slot/resources.h"

/* Runs the job. It puts job_update_t in the slot's `updates`: the job's logs as they come, and then
 * its result. */
void attempt_serve(const slot_resources_t *slot, job_t *job);
