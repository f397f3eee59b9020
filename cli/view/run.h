/* A run, as people and scripts see it. */
#pragma once
#include "cli/view/terminal.h"
#include "proto/client.h"

typedef struct {
    wire_t *fields; /* an entry of a run.get reply */
    outcome_t outcome;
    buffer_t output, files, out, err; /* whole; `files` is a manifest */
} run_t;

/* Fetches whatever was too large to come with the fields. */
int run_complete(run_t *self, client_t *client, fault_t *fault);
void run_free(run_t *self);

style_t outcome_style(outcome_t outcome);
const char *outcome_mark(outcome_t outcome);

/* The object's members, without its closing brace. */
void run_add_json(const run_t *self, buffer_t *out);
/* "MARK NAME VERSION", the start of a run's first line. */
void run_print_title(const run_t *self, outcome_t marked_as);
void run_print_error(const run_t *self);
void run_print_warnings(const run_t *self);
void run_print_whole(const run_t *self, bool with_logs);
/* One line, for a batch. */
void run_print_brief(const run_t *self, size_t name_width);
