/* Inspect jobs: the only way in which the fleet learns what a source declares. */
#pragma once
#include "base/vocabulary.h"
#include "store/db.h"

/* Queues inspect jobs for those of the sources that jobs wait for and that have none. */
void inspection_request(db_t *db, int64_t token_id, const array_t *source_ids);

/* After an inspect job's result has been recorded: moves on the jobs that wait for its sources. */
void inspection_finish(db_t *db, int64_t job_id, outcome_t outcome);
