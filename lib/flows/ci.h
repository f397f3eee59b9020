/* A CI run tests a repository, in three rounds of jobs. A survey finds the repository's plan. Each
 * of the plan's recipes then gets a set-up job. Last, each variant is built and tested, as one job
 * for each shard, and the results are merged. A request that has its own command and asks for no
 * survey goes straight to the last round.
 *
 * rules/ci/orders.h makes the jobs, and rules/ci/merge.h the result. */
#pragma once
#include "flows/flow.h"

extern const flow_type_t ci_flow;

/* Cancels the unfinished jobs of a CI run that is locked and running, and ends the run. */
void ci_cancel(flow_t *flow, const char *reason);
