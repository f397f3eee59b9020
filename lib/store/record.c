#include "store/record.h"

#include "rules/trust.h"
#include "store/inspection.h"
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
        news_add_job(db_news(db), chunk->lease.job_id);
    }
    db_run_table(db, SQL_log_insert, &table);
}

/* A job that never started has no measurements, which is not the same as 0. */
static value_t measured(const result_t *result, int64_t figure)
{
    return result->wall_us > 0 ? value_number(figure) : VALUE_NULL;
}

static row_t insert(db_t *db, const result_t *results, size_t count)
{
    static const Oid types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT,  TYPE_BYTEA,
                                TYPE_BYTEA,  TYPE_TEXT,   TYPE_TEXT,   TYPE_TEXT,  TYPE_TEXT,
                                TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT};
    table_t table = db_table(db, types, ARRAY_LEN(types));
    for (const result_t *it = results; it < results + count; it++) {
        if (it->outcome == OUTCOME_LOST) {
            lease_spend(db, it->lease, it->error_message);
            continue;
        }
        table_add(&table, LEASE_VALUES(it->lease), value_string(outcome_name(it->outcome)),
                  value_binary(it->output), value_binary(it->files), value_text(it->error_type),
                  value_text(it->error_message), value_text(it->traceback),
                  value_text(it->warnings), measured(it, it->wall_us), measured(it, it->cpu_us),
                  measured(it, it->memory_peak_bytes), measured(it, it->tokens));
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
        if (bytes_is(row_bytes(row, "kind"), "inspect")) {
            inspection_finish(db, job_id, outcome);
            continue;
        }
        news_add_job(db_news(db), job_id);
        if (bytes_is(row_bytes(row, "kind"), "run"))
            runs[run_count++] = (scored_run_t){row_number(row, "version_id"), job_id, outcome};
    }
    ledger_score_runs(db, runs, run_count);
}

row_t record_end(db_t *db, value_t job_ids, outcome_t outcome, bytes_t error_type, bytes_t message)
{
    assert(trust_delta(outcome) == 0);
    row_t ended = db_query(db, queue_end, job_ids, value_string(outcome_name(outcome)),
                           value_text(error_type), value_text(message));
    ROWS_EACH (row, ended) {
        news_add_job(db_news(db), row_number(row, "job_id"));
        db_news(db)->revoked += row_number(row, "worker_id") != 0;
    }
    return ended;
}
