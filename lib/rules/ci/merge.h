/* Merges the finished shards of a CI run into a result for each variant, and those into the run's
 * one result. docs/ci.md has the rules. Pure. */
#pragma once
#include "rules/ci/orders.h"

typedef struct {
    /* Why the run has no result, which is no fault of the command. There is then nothing else. */
    const char *fault;
    int status;         /* The exit status of `reflex ci`. The run has passed if it is 0. */
    const char *reason; /* Why the status is not simply the command's own, or NULL. */
    int64_t counts[TEST_RESULT_COUNT];
    json_t *lists;     /* {runtime, artifacts, variants, tests} */
    bytes_t artifacts; /* Their manifest, which is absent if there are none. */
} merged_t;

/* The shards' `files` are as artifacts_gather() takes them. `matrix` has the names of the variants,
 * and is empty for a run without one. What the result points to is kept in `arena`. */
merged_t merge_shards(const tasks_t *tasks, strings_t matrix, int64_t shards, arena_t *arena);
