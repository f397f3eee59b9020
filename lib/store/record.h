/* Stores what workers report: the logs of their jobs, and their results. A job leaves the queue in
 * the statement that gives it its one result, and its trust event commits with that. */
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
    int64_t core_wait_us; /* the part of `wall_us` that it spent waiting for a core */
} result_t;

/* Call these two in order, after lease_hold(). What was reported under a lease that no longer
 * stands is dropped, so a log never grows once its job has ended. */
void record_logs(db_t *db, const log_chunk_t *chunks, size_t count);
void record_results(db_t *db, const result_t *results, size_t count);
