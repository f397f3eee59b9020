/* Prints a run as text for a person. It also has the marks and colours of outcomes, which the other
 * views borrow. */
#pragma once
#include "cli/view/terminal.h"
#include "proto/run.h"

style_t outcome_style(outcome_t outcome);
const char *outcome_mark(outcome_t outcome);

/* Returns the run's outcome, except that a job which ended `ok` with tests that did not pass is
 * shown as an error. */
outcome_t run_shown_as(const run_t *self);

/* Prints "MARK NAME VERSION", which is the start of a run's first line. */
void run_print_title(const run_t *self, outcome_t marked_as);
void run_print_error(const run_t *self);
void run_print_warnings(const run_t *self);
void run_print_whole(const run_t *self, bool with_logs);
/* Prints the run on one line, as a batch of several runs does. */
void run_print_brief(const run_t *self, size_t name_width);
