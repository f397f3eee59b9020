#include "rules/patch/jobs.h"

const purpose_traits_t purposes[PURPOSE_COUNT] = {
    [PURPOSE_SURVEY_BASE] = {"survey_base", KIND_SURVEY, TREE_BASE, .is_cached = true},
    [PURPOSE_SURVEY_PATCH] = {"survey_patch", KIND_SURVEY, TREE_PATCHED},
    [PURPOSE_SETUP_BASE] = {"setup_base", KIND_SETUP, TREE_BASE},
    [PURPOSE_SETUP_PATCHED] = {"setup_patched", KIND_SETUP, TREE_PATCHED},
    [PURPOSE_BASE] = {"base", KIND_COMMAND, TREE_BASE, .is_cached = true},
    [PURPOSE_PATCHED] = {"patched", KIND_COMMAND, TREE_PATCHED},
    [PURPOSE_PATCHED_WITH_BASE_TESTS] = {"base_tests", KIND_COMMAND, TREE_PATCHED},
    [PURPOSE_BASE_NAMES] = {"base_names", KIND_COMMAND, TREE_BASE, .is_cached = true},
    [PURPOSE_ROI_BASE] = {"roi_base", KIND_COMMAND, TREE_BASE, .is_cached = true},
    [PURPOSE_ROI_PATCHED] = {"roi_patched", KIND_COMMAND, TREE_PATCHED},
    [PURPOSE_RERUN_ALONE_BASE] = {"alone_base", KIND_COMMAND, TREE_BASE},
    [PURPOSE_RERUN_ALONE_PATCHED] = {"alone_patched", KIND_COMMAND, TREE_PATCHED},
    [PURPOSE_RERUN_SUITE_BASE] = {"again_base", KIND_COMMAND, TREE_BASE, .is_cached = true},
    [PURPOSE_RERUN_SUITE_PATCHED] = {"again_patched", KIND_COMMAND, TREE_PATCHED},
    [PURPOSE_RERUN_WITH_BASE_TESTS] = {"again_base_tests", KIND_COMMAND, TREE_PATCHED},
    [PURPOSE_RERUN_FIXED_BASE] = {"fixed_base", KIND_COMMAND, TREE_BASE, .is_cached = true},
};

const task_t *jobs_find(const tasks_t *jobs, purpose_t purpose)
{
    return tasks_find(jobs, purposes[purpose].name);
}

static const void *finished_report(const task_t *job)
{
    return job && !repository_why_unfinished(job).data ? job->report : NULL;
}

const survey_report_t *jobs_survey(const tasks_t *jobs, purpose_t purpose)
{
    assert(purposes[purpose].kind == KIND_SURVEY);
    return finished_report(jobs_find(jobs, purpose));
}

const command_report_t *jobs_command(const tasks_t *jobs, purpose_t purpose)
{
    assert(purposes[purpose].kind == KIND_COMMAND);
    return finished_report(jobs_find(jobs, purpose));
}

bool jobs_have_own_setup(const tasks_t *jobs)
{
    const survey_report_t *survey = jobs_survey(jobs, PURPOSE_SURVEY_PATCH);
    return survey && survey->setup_change && !survey->setup_change->why_unusable;
}

const task_t *jobs_find_setup(const tasks_t *jobs, which_tree_t tree)
{
    bool is_own = tree == TREE_PATCHED && jobs_have_own_setup(jobs);
    return jobs_find(jobs, is_own ? PURPOSE_SETUP_PATCHED : PURPOSE_SETUP_BASE);
}

bool job_runtimes_differ(const task_t *one, const task_t *other)
{
    return one && other && one->runtime.size > 0 && other->runtime.size > 0 &&
           !bytes_equal(one->runtime, other->runtime);
}

bool jobs_runtimes_differ(const tasks_t *jobs, purpose_t of_base, purpose_t of_patch)
{
    const task_t *base = jobs_find(jobs, of_base), *patched = jobs_find(jobs, of_patch);
    if (!base || !patched || !jobs_have_own_setup(jobs))
        return job_runtimes_differ(base, patched);
    return job_runtimes_differ(base, jobs_find_setup(jobs, TREE_BASE)) ||
           job_runtimes_differ(patched, jobs_find_setup(jobs, TREE_PATCHED));
}

bool jobs_can_compare(const tasks_t *jobs, purpose_t of_base, purpose_t of_patch)
{
    return jobs_command(jobs, of_base) && jobs_command(jobs, of_patch) &&
           !jobs_runtimes_differ(jobs, of_base, of_patch);
}

const test_results_t *job_all_results(const task_t *job)
{
    const command_report_t *report = finished_report(job);
    return report && report->unreadable.count == 0 ? &report->tests : NULL;
}
