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

/* Whether it is a source file that is a PATH_TEST for no other reason than its own name. It is in
 * no folder of tests, and no command names it. */
bool paths_is_test_only_by_name(const json_t *terms, const char *path);

/* Whether it is for people to read, such as README.md, so that no program is likely to. */
bool paths_is_prose(const char *path);
/* Whether its name ends in one of these extensions, which spaces separate. */
bool paths_has_extension(const char *path, const char *extensions);

/* Whether one of the bot's commands depends on it, as `make check` does on "check". */
bool paths_is_named(const json_t *terms, const char *word);

/* What the guards need to know of a patch's set-up. */
typedef struct {
    /* The changed files that the patch's own set-up was made from, if its bot may install. */
    strings_t installed;
    const char *build, *commands; /* The base's build and set-up, as shell text, or NULL. */
    const char *test_script;      /* As variant_t has it. */
} paths_setup_t;

/* Why a patch that touches it waits for a person, to follow "which"; or NULL. */
const char *paths_why_guarded(const json_t *terms, const paths_setup_t *setup, const char *path);
