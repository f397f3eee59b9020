/* Prints the output of a CI run's shards as it comes, for `reflex ci`. */
#pragma once
#include "cli/invocation.h"

/* Follows the jobs of `ci_run`, a reply of ci.get, until all have ended. If there are several, each
 * line begins with its shard's number. With --json, everything goes to standard error. */
int shards_follow(invocation_t *invocation, wire_t *ci_run);
