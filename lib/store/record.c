#include "store/record.h"

#include "rules/trust.h"
#include "store/ending.h"
#include "store/job.h"
#include "store/ledger.h"

#define LEASE_VALUES(lease) \
    value_number((lease).worker_id), value_number((lease).job_id), value_number((lease).attempt)

void record_logs(db_t *db, const log_chunk_t *chunks, size_t count)
{
    static const Oid types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT,
                                TYPE_BIGINT, TYPE_BIGINT, TYPE_BYTEA};
    table_t table = db_table(db, types, ARRAY_LEN(types));
    for (const log_chunk_t *chunk = chunks; chunk < chunks + count; chunk++) {
        table_add(&table, LEASE_VALUES(chunk->lease), value_number(chunk->sequence),
                  value_number(chunk->stream), value_binary(chunk->data));
        news_add_log(db_news(db), chunk->lease.job_id);
    }
    db_post_table(db, SQL_log_insert, &table);
}

/* A job that never started has no measurements, which is not the same as 0. */
static value_t measured(const result_t *result, int64_t figure)
{
    return result->wall_us > 0 ? value_number(figure) : VALUE_NULL;
}

/* The job goes back for a worker that can provide its packages, and is refused if none is left. */
static void decline(db_t *db, const result_t *result)
{
    row_t job =
        db_query(db, queue_decline, LEASE_VALUES(result->lease), value_text(result->error_message));
    if (row_number(job, "is_cancelled"))
        ending_record_cancelled(db, row_value(job, "jobs"));
    else if (row_number(job, "has_hope"))
        news_add_queued(db_news(db), 1, true);
    else if (row_exists(job))
        ending_record(db, row_value(job, "jobs"), OUTCOME_REFUSED, result->error_type,
                      result->error_message);
}

static row_t insert(db_t *db, const result_t *results, size_t count)
{
    static const Oid types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT,
                                TYPE_BYTEA,  TYPE_BYTEA,  TYPE_TEXT,   TYPE_TEXT,
                                TYPE_TEXT,   TYPE_TEXT,   TYPE_BIGINT, TYPE_BIGINT,
                                TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT,   TYPE_BIGINT};
    table_t table = db_table(db, types, ARRAY_LEN(types));
    for (const result_t *it = results; it < results + count; it++) {
        if (it->outcome == OUTCOME_LOST) {
            lease_spend(db, it->lease, it->error_message);
            continue;
        }
        /* The job never started, so this error is the worker's and cannot be the reflex's. */
        if (it->wall_us == 0 && bytes_is(it->error_type, ERROR_UNAVAILABLE)) {
            decline(db, it);
            continue;
        }
        table_add(&table, LEASE_VALUES(it->lease), value_string(outcome_name(it->outcome)),
                  value_binary(it->output), value_binary(it->files), value_text(it->error_type),
                  value_text(it->error_message), value_text(it->traceback),
                  value_text(it->warnings), measured(it, it->wall_us), measured(it, it->cpu_us),
                  measured(it, it->memory_peak_bytes), measured(it, it->tokens),
                  value_text(it->pinned), measured(it, it->core_wait_us));
    }
    return db_run_table(db, SQL_result_insert, &table);
}

void record_results(db_t *db, const result_t *results, size_t count)
{
    scored_run_t *runs = db_alloc(db, count, sizeof(*runs));
    size_t run_count = 0;
    ROWS_EACH (row, insert(db, results, count)) {
        int64_t job_id = row_number(row, "job_id");
        outcome_t outcome = outcome_parse(row_bytes(row, "outcome"));
        kind_t kind = kind_parse(row_bytes(row, "kind"));
        if (kind == KIND_INSPECT) {
            job_follow_inspection(db, job_id, outcome);
            continue;
        }
        news_add_job(db_news(db), job_id);
        if (kind != KIND_RUN)
            db_news(db)->flows++;
        else if (!trust_excuses(row_bytes(row, "error_type")))
            runs[run_count++] = (scored_run_t){row_number(row, "version_id"), job_id, outcome};
    }
    ledger_score_runs(db, runs, run_count);
}
