/* Merges the finished shards of a CI run into its one result. docs/ci.md has the rules. Pure. */
#pragma once
#include "rules/repository/reports.h"

#define PURPOSE_SHARD "shard"

typedef struct {
    /* Why the run has no result, which is no fault of the command. There is then nothing else. */
    const char *fault;
    int status;         /* The exit status of `reflex ci`. The run has passed if it is 0. */
    const char *reason; /* Why the status is not simply the command's own, or NULL. */
    int64_t counts[TEST_RESULT_COUNT];
    json_t *lists; /* {runtime, tests} */
} merged_t;

/* What the result points to is kept in `arena`. */
merged_t merge_shards(const tasks_t *tasks, arena_t *arena);
