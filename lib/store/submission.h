/* Taking runs and test suites into the queue. */
#pragma once
#include "store/db.h"

#define TOKEN_OWNER_ID 1

typedef struct {
    bytes_t name;
    bytes_t source;  /* a payload; absent for a stored version */
    bytes_t version; /* of a stored one; absent for the newest */
    bytes_t tests;   /* the payload of a tree; if present, its jobs run that suite */
} program_t;

typedef struct {
    size_t program; /* an index */
    bytes_t inputs; /* a payload */
    int64_t id;     /* set by submission_add() */
} submitted_run_t;

typedef struct {
    int64_t token_id;
    program_t *programs;
    size_t program_count;
    submitted_run_t *runs;
    size_t run_count;
    int64_t timeout_ms;
    bytes_t key;
    int64_t position; /* how many runs of the same batch were submitted before these */
    int64_t repeated; /* set by submission_add(): how many the key had already named */
} submission_t;

/* Every run gets an id and, in the end, a result: one that may not run ends as `refused`. Fails
 * only when a program cannot be found. */
int submission_add(db_t *db, submission_t *submission, fault_t *fault);
