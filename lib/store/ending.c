#include "store/ending.h"

#include "rules/trust.h"

#define CANCEL_REASON "stopped by a user"

row_t ending_record(db_t *db, value_t job_ids, outcome_t outcome, bytes_t error_type,
                    bytes_t message)
{
    assert(trust_delta(outcome) == 0);
    row_t ended = db_query(db, queue_end, job_ids, value_string(outcome_name(outcome)),
                           value_text(error_type), value_text(message));
    ROWS_EACH (row, ended) {
        news_add_job(db_news(db), row_number(row, "job_id"));
        db_news(db)->revoked += row_number(row, "worker_id") != 0;
        db_news(db)->flows++;
    }
    return ended;
}

void ending_refuse_over_limit(db_t *db, int64_t job_id, const fault_t *why)
{
    array_t *job = db_array(db, TYPE_BIGINT);
    array_add(job, value_number(job_id));
    ending_record(db, value_array(job), OUTCOME_REFUSED, bytes_of(ERROR_LIMIT_EXCEEDED),
                  bytes_of(why->message));
}

void ending_record_cancelled(db_t *db, value_t job_ids)
{
    ending_record(db, job_ids, OUTCOME_CANCELLED, bytes_of("Cancelled"), bytes_of(CANCEL_REASON));
}

row_t ending_cancel(db_t *db, value_t job_ids)
{
    row_t cancelled = db_query(db, queue_cancel, job_ids, value_string(CANCEL_REASON));
    array_t *unleased = db_array(db, TYPE_BIGINT);
    ROWS_EACH (job, cancelled) {
        if (row_number(job, "worker_id"))
            db_news(db)->revoked++;
        else
            array_add(unleased, value_number(row_number(job, "job_id")));
    }
    if (unleased->count > 0)
        ending_record_cancelled(db, value_array(unleased));
    return cancelled;
}
