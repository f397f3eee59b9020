/* The steps of a landing, which order the jobs that its lander waits for. In the stage `exporting`
 * they read the files that the patch changes, and in the stage `testing` they judge the candidate
 * by the checks of rules/landing/facts.h. Each stage ends with the flow parked and the lander
 * woken.
 *
 * The lander makes the candidates, pushes them, and decides what a failure means. */
#pragma once
#include "flows/flow.h"

extern const flow_type_t landing_flow;

/* Forgets the tasks and verdicts of the landing's present candidate, and cancels its unfinished
 * jobs, except those that another open flow shares. The caller holds the flow's lock, and changes
 * the row of `landing` itself. */
void landing_start_over(db_t *db, int64_t id);
