/* Prints a command's runs as their results arrive, in the form that the command calls for: as JSON,
 * in full, or a line for each. The run commands and `reflex result` use it. */
#pragma once
#include "cli/invocation.h"
#include "cli/view/comparison.h"

typedef struct {
    invocation_t *invocation;
    size_t name_width;        /* of the column of names; if 0, each run is shown in full */
    bool logs_shown;          /* whether the run's output has been printed already, as it came */
    comparison_t *comparison; /* or NULL */
    size_t counts[OUTCOME_COUNT];
} display_t;

/* Prints a run and returns its exit status. `context` is a display_t, so that this function can be
 * given to batch_collect(). */
int display_run(void *context, const run_t *run);
/* Prints how many of the `total` runs had each outcome. */
void display_totals(const display_t *display, size_t total, int64_t elapsed_us);

/* Prints the answer to a request to cancel. `noun` is "Run" or "CI run", and `changed` is false if
 * that had finished already. */
void display_cancelled(const invocation_t *invocation, const char *noun, int64_t id, bool changed);
