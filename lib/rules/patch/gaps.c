#include "rules/patch/gaps.h"

#include "rules/patch/commands.h"
#include "rules/patch/test_name.h"

const char *gap_name(gap_t gap)
{
    static const char *const names[GAP_COUNT] = {
        [GAP_BASE_UNFINISHED] = "base_unfinished",
        [GAP_PATCHED_UNFINISHED] = "patched_unfinished",
        [GAP_RUNTIMES] = "runtimes",
        [GAP_UNREADABLE] = "unreadable",
        [GAP_RENUMBERED] = "renumbered",
        [GAP_NO_PASS] = "no_pass",
        [GAP_STATUS] = "status",
    };
    return names[gap];
}

static bool is_unreadable(const tasks_t *jobs, purpose_t purpose)
{
    const command_report_t *report = jobs_find(jobs, purpose)->report;
    return report && report->unreadable.count > 0;
}

static bool has_renumbered_row(const regressed_t *regressed)
{
    ITEMS_EACH (test, *regressed)
        if (test->cause == CAUSE_RENUMBERED)
            return true;
    return false;
}

/* Only the base's tests can vouch for a patch, since a patch may bring any test of its own. */
const task_t *gap_vouching_job(const tasks_t *jobs)
{
    const task_t *job = jobs_find(jobs, PURPOSE_PATCHED_WITH_BASE_TESTS);
    return job ? job : jobs_find(jobs, PURPOSE_PATCHED);
}

static bool has_no_pass(const task_t *job)
{
    const command_report_t *report = job->report;
    return !repository_why_unfinished(job).data &&
           test_results_count(&report->tests, TEST_PASSED) == 0;
}

static bool has_a_success(const tasks_t *jobs, purpose_t purpose)
{
    ITEMS_EACH (job, *jobs)
        if (job_has_purpose(job, purpose) && !repository_why_unfinished(job).data &&
            ((const command_report_t *)job->report)->status == 0)
            return true;
    return false;
}

static bool ends_with_runner(const facts_t *facts)
{
    const char *script = patch_variant(facts, TREE_BASE)->test_script;
    json_auto_t *command = script ? json_pack("[sss]", "sh", "-c", script)
                                  : json_incref(patch_term(facts->patch, "test_command"));
    return commands_end_with_runner(command);
}

/* An exit status can show only that something failed. So where the base fails already, a step that
 * reports no tests, such as a linter, could fail unseen or never be reached. */
static bool status_may_hide(const facts_t *facts, bool has_allowed_failure)
{
    const tasks_t *jobs = &facts->tasks;
    const command_report_t *patched = jobs_command(jobs, PURPOSE_PATCHED);
    if (!jobs_can_compare(jobs, PURPOSE_BASE, PURPOSE_PATCHED) || patched->status == 0 ||
        has_a_success(jobs, PURPOSE_RERUN_SUITE_PATCHED) ||
        has_a_success(jobs, PURPOSE_RERUN_ALONE_PATCHED))
        return false;
    if (ends_with_runner(facts) && !test_results_find(&patched->tests, TEST_EXIT_STATUS))
        return false;
    return jobs_command(jobs, PURPOSE_BASE)->status != 0 || !has_allowed_failure;
}

bool gap_is_open(gap_t gap, const facts_t *facts, bool has_allowed_failure)
{
    const tasks_t *jobs = &facts->tasks;
    switch (gap) {
    case GAP_BASE_UNFINISHED:
        return !jobs_command(jobs, PURPOSE_BASE);
    case GAP_PATCHED_UNFINISHED:
        return !jobs_command(jobs, PURPOSE_PATCHED);
    case GAP_RUNTIMES:
        return jobs_runtimes_differ(jobs, PURPOSE_BASE, PURPOSE_PATCHED);
    case GAP_UNREADABLE:
        return is_unreadable(jobs, PURPOSE_BASE) || is_unreadable(jobs, PURPOSE_PATCHED);
    case GAP_RENUMBERED:
        return has_renumbered_row(&facts->patch->regressed);
    case GAP_NO_PASS:
        return has_no_pass(gap_vouching_job(jobs));
    default:
        return status_may_hide(facts, has_allowed_failure);
    }
}
