/* Gathers the artifacts that the shards of a CI run have kept into one manifest (base/tree.h), in
 * which each variant and each shard has a folder. In the cell, repository/artifacts.py has chosen
 * the files. Pure. */
#pragma once
#include "rules/repository/reports.h"

typedef struct {
    bytes_t manifest;        /* It is absent if there are no artifacts. */
    json_t *paths;           /* An array. */
    const char *why_refused; /* The limit for which some are missing, or NULL. */
} artifacts_t;

/* The `files` of each shard must be its manifest itself, unless it was too large to be read.
 * `matrix` has the names of the variants, if any. What is returned is kept in `arena`. */
artifacts_t artifacts_gather(const tasks_t *tasks, strings_t matrix, int64_t shards,
                             arena_t *arena);
