/* The jobs that the checks `applies`, `setup`, `tests` and `task` order for a patch, each known by
 * its purpose. Most come in pairs: one job on the base, and the same job on the patched tree. Pure.
 */
#pragma once
#include "rules/repository/reports.h"

typedef enum {
    PURPOSE_SURVEY_BASE, /* What each tree holds. Nothing is executed. */
    PURPOSE_SURVEY_PATCH,
    PURPOSE_SETUP_BASE,
    PURPOSE_SETUP_PATCHED, /* Only a patch that changes the set-up has this job. */
    PURPOSE_BASE,          /* The first run of the bot's test_command on each tree. */
    PURPOSE_PATCHED,
    PURPOSE_PATCHED_WITH_BASE_TESTS, /* The patched code with the base's test files, if the patch
                                        edits any. */
    PURPOSE_BASE_NAMES, /* The base again, to tell which of its tests' names vary between runs. */
    PURPOSE_ROI_BASE,   /* The bot's roi_command. */
    PURPOSE_ROI_PATCHED,
    PURPOSE_RERUN_ALONE_BASE, /* The regressed tests again, without the other tests. */
    PURPOSE_RERUN_ALONE_PATCHED,
    PURPOSE_RERUN_SUITE_BASE, /* The whole suite again. */
    PURPOSE_RERUN_SUITE_PATCHED,
    PURPOSE_RERUN_WITH_BASE_TESTS,
    PURPOSE_RERUN_FIXED_BASE, /* The tests that seem fixed, to see if they are flaky. */
    PURPOSE_COUNT,
} purpose_t;

typedef enum {
    TREE_BASE,
    TREE_PATCHED,
} which_tree_t;

typedef struct {
    const char *name;
    kind_t kind;
    which_tree_t tree;
    bool is_cached; /* It does not depend on the patch, so an earlier patch's job may stand in. */
} purpose_traits_t;

extern const purpose_traits_t purposes[PURPOSE_COUNT];

static inline bool job_has_purpose(const task_t *job, purpose_t purpose)
{
    return bytes_is(job->purpose, purposes[purpose].name);
}

/* Returns the job of the highest round, or NULL. */
const task_t *jobs_find(const tasks_t *jobs, purpose_t purpose);
/* Returns that job's report, or NULL if there is no such job or it is unfinished. */
const survey_report_t *jobs_survey(const tasks_t *jobs, purpose_t purpose);
const command_report_t *jobs_command(const tasks_t *jobs, purpose_t purpose);

/* Whether the patch changes the set-up, so that the base's layer does not serve the patched tree.
 */
bool jobs_have_own_setup(const tasks_t *jobs);
/* Returns the job that has set up this tree's layer, or NULL. */
const task_t *jobs_find_setup(const tasks_t *jobs, which_tree_t tree);

/* Whether both jobs ran, and are known to have had different packages. Either may be NULL. */
bool job_runtimes_differ(const task_t *one, const task_t *other);
/* Whether the jobs with these purposes had different packages, other than by the patch's wish. */
bool jobs_runtimes_differ(const tasks_t *jobs, purpose_t of_base, purpose_t of_patch);
/* Whether both finished with the same packages, so that only the patch sets them apart. */
bool jobs_can_compare(const tasks_t *jobs, purpose_t of_base, purpose_t of_patch);

/* Returns a command's tests if it finished and all its test reports were read, and else NULL. */
const test_results_t *job_all_results(const task_t *job);
