/* Ends jobs that no worker has reported on: those that are refused, cancelled or lost. A job leaves
 * the queue in the statement that gives it its one result. record.h stores what workers report. */
#pragma once
#include "base/vocabulary.h"
#include "store/db.h"

/* Ends those of `job_ids` (an array) that are unfinished, with an outcome that does not change
 * trust. Returns a row, job_id, for each. */
row_t ending_record(db_t *db, value_t job_ids, outcome_t outcome, bytes_t error_type,
                    bytes_t message);
/* Ends one job as refused, because it is past the limit that `why` names. */
void ending_refuse_over_limit(db_t *db, int64_t job_id, const fault_t *why);

/* Cancels those of `job_ids` that are unfinished, and returns a row, job_id, for each. A job that
 * is leased ends only when its worker has reported its log and files, or has lost the lease. */
row_t ending_cancel(db_t *db, value_t job_ids);
/* Ends cancelled jobs that no worker will report on. */
void ending_record_cancelled(db_t *db, value_t job_ids);
