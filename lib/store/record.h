/* How jobs end. A job leaves the queue in the statement that gives it its one result. */
#pragma once
#include "base/vocabulary.h"
#include "store/lease.h"

typedef struct {
    lease_t lease;
    int64_t sequence;
    int64_t stream;
    bytes_t data;
} log_chunk_t;

typedef struct {
    lease_t lease;
    outcome_t outcome;     /* `lost`: the worker could not run it, and another attempt may */
    bytes_t output, files; /* payloads */
    bytes_t error_type, error_message, traceback;
    bytes_t warnings; /* a line each */
    bytes_t pinned;   /* NAME==VERSION, separated by spaces */
    int64_t wall_us, cpu_us, memory_peak_bytes, tokens;
} result_t;

/* Call these three in order. Without the first, a cancel could commit before a chunk, and a log
 * would grow after its readers had seen the end. What was reported under a lease that no longer
 * stands is dropped. */
void record_hold(db_t *db, const log_chunk_t *chunks, size_t chunk_count, const result_t *results,
                 size_t result_count);
void record_logs(db_t *db, const log_chunk_t *chunks, size_t count);
void record_results(db_t *db, const result_t *results, size_t count);

/* Ends those of `job_ids` (an array) that are unfinished, with an outcome that does not score.
 * Returns a row, job_id, for each. */
row_t record_end(db_t *db, value_t job_ids, outcome_t outcome, bytes_t error_type, bytes_t message);
