/* What a changed file is to the gate, going by its path. Pure. */
#pragma once
#include "rules/flow/report.h"

/* As in .gitignore: a pattern with no slash inside matches a name at any depth, and one that
 * matches a folder matches all in it. But `*` also matches a slash, and letter case is ignored. */
bool paths_match(const char *pattern, const char *path);

typedef enum {
    PATH_CODE,
    PATH_LIKE_A_TEST, /* by a name that code has too, such as ab_test.py or spec/ */
    PATH_TEST,        /* or what only tests use */
} path_role_t;

/* By the bot's test_paths, or else by the usual names. */
path_role_t paths_role(const json_t *terms, const char *path);

/* Whether one of the bot's commands depends on it, as `make check` does on "check". */
bool paths_is_named(const json_t *terms, const char *word);

/* Whether it is a requirements or lock file. `requirements_files` are those that the base's runtime
 * was read from. */
bool paths_lists_packages(strings_t requirements_files, const char *path);

/* Why a patch that touches it waits for a person, to follow "which"; or NULL. */
const char *paths_why_guarded(const json_t *terms, strings_t requirements_files, const char *path);
