/* Writes the files that a job comes with into its cell: its own files, and those of its --env. The
 * slot's thread calls it. */
#pragma once
#include "base/payload.h"
#include "worker/job.h"

/* Call it before any of the job has run, since a job could replace the cell's paths with links. */
int input_files_write(const job_t *job, const chunk_store_t *store, int sandbox_fd, fault_t *fault);

/* Fills `manifest` (base/tree.h) with the job's patch alone. It stays absent if there is none. */
int input_files_find_patch(const job_t *job, const chunk_store_t *store, buffer_t *manifest,
                           fault_t *fault);

/* Appends the paths of the files that the job's source declares, as FRAME_FILES has them. */
int input_files_list_declared(const job_t *job, const chunk_store_t *store, buffer_t *paths,
                              fault_t *fault);
