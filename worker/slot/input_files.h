/* Writes the files that a job comes with into its cell: its own files, those of its --env, and a
 * repository's tar stream. The slot's thread calls it. */
#pragma once
#include "base/payload.h"
#include "worker/job.h"

/* Call it before any of the job has run, since a job could replace the cell's paths with links. */
int input_files_write(const job_t *job, const chunk_store_t *store, int sandbox_fd, fault_t *fault);
