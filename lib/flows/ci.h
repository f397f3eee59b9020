/* A CI run executes a command in a repository. It first has the tree surveyed for its requirements,
 * unless the request names the packages itself. It then runs the command as one job for each shard,
 * and merges their results (rules/ci/merge.h). */
#pragma once
#include "flows/flow.h"

extern const flow_type_t ci_flow;

/* Cancels the unfinished jobs of a CI run that is locked and running, and ends the run. */
void ci_cancel(flow_t *flow);
