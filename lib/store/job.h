/* Queues the jobs that the fleet orders itself: those of flows, inspections, surveys, and the
 * repeats of a run that is to be pinned. The runs that users submit have a shorter way,
 * submission.h. Both kinds go through admission.h, which decides whether each may run and with
 * what. */
#pragma once
#include "base/vocabulary.h"
#include "rules/flow/job_spec.h"
#include "store/db.h"

/* Whose jobs they are. They count against that token, and take its turns. */
typedef struct {
    int64_t token_id;
    bytes_t labels; /* What their workers must offer, as needs that are separated by spaces. */
} job_owner_t;

typedef struct {
    int64_t id;
    bool is_cached; /* Nothing was queued, since this earlier job stands in. */
} queued_job_t;

/* Returns an entry for each spec, which lasts as long as the unit. Every job gets a result in the
 * end: one that may not run ends as `refused`. */
const queued_job_t *job_queue(db_t *db, job_owner_t owner, const job_spec_t *specs, size_t count);

/* Returns the spec that would queue a stored job again. The row has task_lost.sql's columns. */
job_spec_t job_spec_of_row(row_t job);

/* Returns the files that were kept by the job that would stand in for this one. They are absent
 * unless there is such a job and it has finished. */
bytes_t job_cached_files(db_t *db, job_owner_t owner, const job_spec_t *spec);

/* Admits the jobs that wait for these sources. Unless they are known to be inspected, it first
 * queues inspections for those that need one, and their jobs are admitted when those end. */
void job_admit(db_t *db, int64_t token_id, const array_t *source_ids, bool are_inspected);

/* Queues inspect jobs for some of the stored sources that lack a schema of their inputs. */
void job_reread_sources(db_t *db);

/* Has a source inspected that no job waits for, unless that is done or under way. */
void job_inspect(db_t *db, int64_t token_id, int64_t source_id);

/* Moves on the jobs that wait for the sources of an inspect job, once that has its result. */
void job_follow_inspection(db_t *db, int64_t job_id, outcome_t outcome);

/* Returns an audience as the parameter that may_read()'s array is made from. */
value_t job_audience(audience_t audience);
