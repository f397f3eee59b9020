/* An inspect job reads sources in a cell. It is the only way in which the fleet learns what a
 * source declares, and a source's other jobs wait for it. This module groups sources into such
 * jobs, and stores what the jobs find. job.h queues them. */
#pragma once
#include "base/vocabulary.h"
#include "rules/flow/job_spec.h"
#include "store/db.h"

typedef struct {
    job_spec_t job;
    array_t *source_ids;
} inspection_t;

/* They last as long as the unit. */
typedef struct {
    inspection_t *items;
    size_t count;
} inspections_t;

/* Returns the jobs that it takes to inspect those of the sources that other jobs wait for, unless
 * an inspection of them is under way. With `is_asked_for`, no job need be waiting. The sources stay
 * locked until the unit ends. */
inspections_t inspection_plan(db_t *db, const array_t *source_ids, bool is_asked_for);
/* Notes on its sources that the inspection has been queued as this job. */
void inspection_mark(db_t *db, const inspection_t *inspection, int64_t job_id);

typedef struct {
    int64_t token_id; /* The jobs belong to this token. */
    inspections_t jobs;
} rereadings_t;

/* These do likewise for some of the sources that an earlier release has inspected, and which have
 * no schema of their inputs. No job waits for such a rereading. */
rereadings_t inspection_plan_rereadings(db_t *db);
void inspection_mark_rereading(db_t *db, const inspection_t *inspection, int64_t job_id);

typedef struct {
    int64_t token_id;
    array_t *inspected;    /* The sources whose jobs can now be admitted. */
    inspections_t retries; /* A job for each source that must be tried again alone. */
} inspection_result_t;

/* Stores what an inspect job has found, once its result is recorded. */
inspection_result_t inspection_finish(db_t *db, int64_t job_id, outcome_t outcome);
