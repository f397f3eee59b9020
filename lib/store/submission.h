/* A submission is a batch of runs that a user sends, each of one of the submission's programs. This
 * is the way of a plain run into the queue, so a whole batch costs a few statements. The jobs that
 * the fleet orders itself are queued by job.h. */
#pragma once
#include "base/vocabulary.h"
#include "store/db.h"

#define TOKEN_OWNER_ID 1

typedef struct {
    bytes_t name;
    bytes_t source;                         /* a payload; absent for a stored version */
    bytes_t version;                        /* of a stored one; absent for the newest */
    kind_t kind;                            /* of its jobs */
    bytes_t files;                          /* the payload of a tree, as is environment_files */
    bytes_t environment, environment_files; /* without its files, as they were last sent */
    bytes_t source_files; /* the payload of the tree of files that `source` declares, if any */

    /* Set by submission_resolve(). */
    int64_t reflex_id, created_by;
    int64_t source_id; /* 0 for a source that is too large to keep */
    bool is_inspected;
} program_t;

typedef struct {
    size_t program; /* an index */
    bytes_t inputs; /* a payload */
    int64_t timeout_ms;
    int64_t id; /* set by submission_enqueue() */
} submitted_run_t;

typedef struct {
    int64_t token_id;
    program_t *programs;
    size_t program_count;
    submitted_run_t *runs;
    size_t run_count;
    role_t role;    /* of that token */
    bool verified;  /* each name stands for the version that it serves, outside the sandbox */
    bytes_t labels; /* as needs, separated by spaces */
    bytes_t key;
    int64_t position; /* how many runs of the same batch were submitted before these */
    int64_t repeated; /* set by submission_enqueue(): how many the key had already named */
} submission_t;

/* Stores the programs' names and sources. Fails only when something cannot be found, or is a stored
 * version that the token may not read. */
int submission_resolve(db_t *db, submission_t *submission, fault_t *fault);

/* Every run gets an id and, in the end, a result: one that may not run ends as `refused`. */
void submission_enqueue(db_t *db, submission_t *submission);
