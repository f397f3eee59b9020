/* The text of a workspace's run log: a JSON array of the latest runs, oldest first, a run a line.
 *
 * Every command that runs a reflex rewrites it, so the lines that are there are kept as text and
 * never decoded, and the fleet is asked only for the runs that are new or were unfinished. A run is
 * known by its time of submission and its id, so runs of an earlier fleet stay until newer runs
 * push them out. */
#pragma once
#include "proto/wire.h"

#define RUN_LOG_RUNS 1000

typedef struct {
    bytes_t text; /* one JSON object */
    bytes_t submitted_at;
    int64_t id;
    bool is_final; /* whether the run has finished, and the entry has all the current fields */
    size_t order;  /* in which the entries were added */
} run_log_entry_t;

/* Starts as {0}. */
typedef struct {
    run_log_entry_t *entries;
    size_t count;
    char **texts; /* of the entries that were added */
    size_t text_count;
} run_log_t;

void run_log_free(run_log_t *self);

/* Reads the entries of `text`, which it borrows. Returns false, and stays empty, if the text is not
 * laid out as a run log. */
bool run_log_parse(run_log_t *self, bytes_t text);
/* Adds a row of run.recent, which takes the place of any entry for the same run. */
void run_log_add(run_log_t *self, wire_t *run);
void run_log_format(run_log_t *self, buffer_t *out);
