/* Prints the output of a CI run's jobs, for `reflex ci` and `reflex logs`. Each line begins with
 * the name of its job, such as "[set-up]" or "[python=3.13 2/4]", unless the job is the run's only
 * shard. A set-up's output goes to standard error, and with --json so does all the rest. */
#pragma once
#include "cli/invocation.h"

/* In both, `ci_run` is a reply of ci.get. */

/* Follows the jobs with this purpose, "setup" or "shard", until all have ended. */
int shards_follow(invocation_t *invocation, wire_t *ci_run, const char *purpose);
/* Prints what each job has printed so far, one job after another. */
int shards_print(invocation_t *invocation, wire_t *ci_run);
