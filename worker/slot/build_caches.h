/* A repository's build caches are the folders that its plan names under `caches`, as the last
 * trusted job of their scope left them. They are one entry of the worker's disk cache, which lies
 * between the tree and the layer in a job's overlay. A job that may write them makes a new entry,
 * so the jobs that are using the old one see no change. */
#pragma once
#include "worker/slot/cell_run.h"
#include "worker/slot/setup_field.h"

/* Returns the entry, or NULL if there is none yet. */
disk_entry_t *build_caches_find(const job_context_t *context, const setup_field_t *field);

/* Saves what the cell wrote there, over `older`, which may be NULL. A cache only saves time, so a
 * failure is just a warning in the run's report. */
void build_caches_save(cell_run_t *run, const setup_field_t *field, const disk_entry_t *older);
