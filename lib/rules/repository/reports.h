/* The reports of the jobs that work in a repository, as structs. The patch gate and CI read them.
 * worker/python/reflex_cell/repository/ writes them, in survey.py and command.py. */
#pragma once
#include "rules/flow/task.h"
#include "rules/flow/test_results.h"
#include "rules/repository/plan.h"

/* What a patch does to one file. */
typedef struct {
    const char *path;
    bool is_added;
    json_int_t assertions; /* How many it gains. A loss is negative. */
    bool changes_examples; /* A doctest in it is changed or gone. */
    bool may_drop_tests;   /* It loses a line, or gains one that may skip a test. */
    bool is_unscanned;     /* It is too large to be scanned for signs of tampering. */
    /* Each of these is NULL unless it was found. */
    const char *sign_as_code, *sign_as_test; /* A new sign of tampering, by the file's role. */
    const char *text_direction;              /* A new character that reverses how text reads. */
    const char *loses_row_of;                /* A test that loses a row of parameters. */
    const char *needs_command; /* The tests of its language, if the plan leaves those out. */
} file_change_t;

/* The entropy of some Python files, summed. Both are NAN if it was not asked for. */
typedef struct {
    double files, bits;
} entropy_sum_t;

typedef struct {
    /* Why the tree cannot be read or the patch applied, and where. There is then nothing else. */
    const char *unusable, *hunk;
    const char *tree;      /* The tree's hash, after the patch if there is one. */
    entropy_sum_t entropy; /* With a patch, it is only of the files that the patch wrote. */

    /* Without a patch. */
    const repository_plan_t *plan;

    /* With a patch. */
    struct {
        file_change_t *items;
        size_t count;
    } changes;
    const json_t *renamed; /* The new name of each test that was only renamed, by its old name. */
    json_t *hunks;         /* Where each hunk lies, for the views. It may be NULL. */
    strings_t left_out;    /* The files that the diff mentions without their content. */
    strings_t new_at_top;  /* The new names in the top folder. */
    bool moves_modules;    /* It changes whether Python looks for modules in src/. */
    bool moves_submodule;
    entropy_sum_t entropy_removed;      /* That of the files which it replaced or deleted. */
    const setup_change_t *setup_change; /* It is NULL if the base's set-up serves the patch. */
} survey_report_t;

/* Where a command's results came from. */
typedef enum {
    RUNNER_NONE, /* The command gave none, or was not run for its tests. */
    RUNNER_PYTEST,
    RUNNER_UNITTEST,
    RUNNER_NODE,
    RUNNER_JEST,
    RUNNER_VITEST,
    RUNNER_MOCHA,
    RUNNER_GO,
    RUNNER_CARGO,
    RUNNER_CTEST,
    RUNNER_TAP,
    RUNNER_JUNIT,
    RUNNER_STATUS, /* There is only its exit status. */
    RUNNER_COUNT,
} runner_t;

extern const char *const runner_names[RUNNER_COUNT];

typedef struct {
    const char *why_not_passed; /* It is NULL if the command passed. */
    const char *unusable;       /* Why the tree could not be set up, or NULL. */
    const char *why_unfinished; /* Why its results are not all there, or NULL. */
    strings_t unreadable;       /* What is wrong with each test report that cannot be parsed. */
    double roi;                 /* It is NAN unless the command measured the ROI. */

    runner_t runner;
    json_int_t status;
    double reached_limit_s; /* The time limit, if the command reached it; otherwise 0. */
    const char *collection; /* It is equal for shards that split the same tests. */
    test_results_t tests;

    json_int_t artifact_count;    /* How many files it gave the worker to keep as artifacts. */
    const char *why_no_artifacts; /* The limit that they are past, or NULL. */
} command_report_t;

/* Says why a survey or a command has no result that can be believed. It is absent if it has one. */
bytes_t repository_why_unfinished(const task_t *task);
