/* Assembles a whole run on a client's side. A reply to run.get has only references to large
 * outputs, and leaves out long logs, so the command and the gateway fetch those here before they
 * show the run. */
#pragma once
#include "proto/client.h"

typedef struct {
    wire_t *fields; /* an entry of a run.get reply */
    outcome_t outcome;
    buffer_t output, files, out, err; /* the whole values; `files` is a manifest */
    /* The job is a suite or a repository's command, and has ended. */
    bool has_tests;
    buffer_t why_not_passed; /* empty unless it has tests and has not passed */
} run_t;

/* Fills in a run of which only `fields` is set, and fetches whatever was too large to come with the
 * fields. */
int run_complete(run_t *self, client_t *client, fault_t *fault);
void run_free(run_t *self);

/* Appends the run as a JSON object of `run_fields`, without the closing brace, so that the caller
 * can add members. Only a job with tests has `passed` and `reason`. */
void run_add_json(const run_t *self, buffer_t *out);
