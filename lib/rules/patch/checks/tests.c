/* The check `tests` runs the bot's test_command and roi_command on both trees, and holds the
 * differences to the bot's thresholds.
 *
 * This file decides what to run. Each time that the check is asked, it goes down `steps` until one
 * of them has jobs to order. When nothing more is to be run, test_verdict.h gives the verdict. */
#include "rules/evidence/scrutiny.h"
#include "rules/patch/facts.h"
#include "rules/patch/test_files.h"
#include "rules/patch/test_verdict.h"

/* A shell's exit statuses for a program that it cannot start. */
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

/* Orders a run of the patched code with the base's test files in place of the patch's. */
static void order_with_base_tests(const facts_t *facts, ruling_t *ruling, purpose_t purpose,
                                  int64_t round)
{
    json_auto_t *paths = json_pack("{s:[], s:[]}", "restore", "drop");
    ITEMS_EACH (file, facts->patch->files)
        if (file->role != PATH_CODE)
            json_array_append_new(
                json_object_get(paths, file->survey->is_added ? "drop" : "restore"),
                json_string(file->survey->path));
    patch_order_run(facts, ruling, purpose, round, paths);
}

/* A patch that edits tests is also run with the base's. At first only a file's name tells that it
 * is a test. If the base's report then shows tests in more of the changed files, the run is ordered
 * again. Its round is the number of test files that it puts back. */
static void run_with_base_tests(const facts_t *facts, ruling_t *ruling)
{
    int64_t count = 0;
    ITEMS_EACH (file, facts->patch->files)
        count += file->role != PATH_CODE;
    const task_t *earlier = jobs_find(&facts->tasks, PURPOSE_PATCHED_WITH_BASE_TESTS);
    if (count > (earlier ? earlier->round : 0))
        order_with_base_tests(facts, ruling, PURPOSE_PATCHED_WITH_BASE_TESTS, count);
}

/* The run notes which tests enter the changed Python code, so that the checks of evidence need to
 * run only those again. */
static void run_patched_tree(const facts_t *facts, ruling_t *ruling)
{
    json_auto_t *watched = json_array();
    ITEMS_EACH (file, facts->patch->files)
        if ((file->role != PATH_TEST || test_files_may_be_code(facts, file)) &&
            paths_has_extension(file->survey->path, ".py"))
            json_array_append_new(watched, json_string(file->survey->path));
    bool watches =
        scrutiny_of(facts->patch->terms) > SCRUTINY_TESTS && json_array_size(watched) > 0;
    json_auto_t *more = watches ? json_pack("{s:O}", "watch", watched) : NULL;
    patch_order_run(facts, ruling, PURPOSE_PATCHED, 0, more);
}

static void run_both_trees(const facts_t *facts, ruling_t *ruling)
{
    if (jobs_find(&facts->tasks, PURPOSE_PATCHED))
        return;
    patch_order_run(facts, ruling, PURPOSE_BASE, 0, NULL);
    run_patched_tree(facts, ruling);
    run_with_base_tests(facts, ruling);
    if (patch_has_roi_command(facts->patch)) {
        patch_order_run(facts, ruling, PURPOSE_ROI_BASE, 0, NULL);
        patch_order_run(facts, ruling, PURPOSE_ROI_PATCHED, 0, NULL);
    }
}

/* Whether the two jobs may differ only because they had different time limits. */
static bool limit_may_decide(const facts_t *facts, const task_t *base, const task_t *patched)
{
    const command_report_t *before = base->report, *after = patched->report;
    if (before->reached_limit_s > 0)
        return before->reached_limit_s != json_number_value(patch_term(facts->patch, "timeout_s"));
    return patched->outcome == OUTCOME_TIMEOUT || (after && after->reached_limit_s > 0);
}

/* A cached job of the base is no good for comparison if it did not finish or had other packages.
 * Nor does it show that the base keeps this bot's time limit, since it may have had a longer one.
 */
static void renew_if_stale(const facts_t *facts, ruling_t *ruling, purpose_t of_base,
                           purpose_t of_patch)
{
    const tasks_t *jobs = &facts->tasks;
    const task_t *base = jobs_find(jobs, of_base), *patched = jobs_find(jobs, of_patch);
    if (!base || !patched || !base->is_cached ||
        (jobs_command(jobs, of_base) && !limit_may_decide(facts, base, patched) &&
         !jobs_runtimes_differ(jobs, of_base, of_patch)))
        return;
    job_spec_t *job = &patch_order_run(facts, ruling, of_base, base->round + 1, NULL)->job;
    job->cache = CACHE_RENEW;
    job->cache_variant = 0;
}

static void complete_first_runs(const facts_t *facts, ruling_t *ruling)
{
    renew_if_stale(facts, ruling, PURPOSE_BASE, PURPOSE_PATCHED);
    renew_if_stale(facts, ruling, PURPOSE_ROI_BASE, PURPOSE_ROI_PATCHED);
    if (jobs_command(&facts->tasks, PURPOSE_PATCHED))
        run_with_base_tests(facts, ruling);
    else if (ruling->orders.count == 0) /* The suite did not finish, so reruns can tell nothing. */
        test_verdict_give(facts, ruling);
}

static bool never_started(const command_report_t *report)
{
    return report && report->runner == RUNNER_STATUS &&
           (report->status == STATUS_NOT_FOUND || report->status == STATUS_NOT_EXECUTABLE);
}

static void stop_if_command_is_missing(const facts_t *facts, ruling_t *ruling)
{
    if (!never_started(jobs_command(&facts->tasks, PURPOSE_BASE)) ||
        !never_started(jobs_command(&facts->tasks, PURPOSE_PATCHED)))
        return;
    ruling->cannot_be_judged = true;
    ruling_add_reason(ruling, VERDICT_SKIPPED,
                      "the test_command cannot be started on either tree; `reflex logs %" PRId64
                      "` says why",
                      jobs_find(&facts->tasks, PURPOSE_PATCHED)->job_id);
}

/* A test that seems gone may only have a name that is different in every run. */
static void learn_varying_names(const facts_t *facts, ruling_t *ruling)
{
    const patch_facts_t *patch = facts->patch;
    if ((patch->regressed.pairing.may_vary || patch->base_tests_regressed.pairing.may_vary) &&
        !jobs_find(&facts->tasks, PURPOSE_BASE_NAMES))
        patch_order_run(facts, ruling, PURPOSE_BASE_NAMES, 0, NULL);
}

/* A test that has another name on the base is listed under both names. */
static json_t *names_with(const patch_facts_t *patch, cause_t cause)
{
    json_t *names = json_array();
    const regressed_t *both[] = {&patch->regressed, &patch->base_tests_regressed};
    for (size_t i = 0; i < ARRAY_LEN(both); i++) {
        ITEMS_EACH (test, *both[i]) {
            if (test->cause != cause)
                continue;
            json_array_append_new(names, json_string(test->name));
            if (test->base_name && !string_is(test->base_name, test->name))
                json_array_append_new(names, json_string(test->base_name));
        }
    }
    return names;
}

/* `only` names the tests to run, or is NULL for all. */
static void order_reruns(const facts_t *facts, ruling_t *ruling, purpose_t of_base,
                         purpose_t of_patch, json_t *only)
{
    json_auto_t *more = json_pack("{s:O?}", "only", only);
    int64_t reruns = json_integer_value(patch_term(facts->patch, "reruns"));
    for (int64_t round = 1; round <= reruns; round++) {
        patch_order_run(facts, ruling, of_base, round, more);
        if (facts->patch->regressed.count > 0)
            patch_order_run(facts, ruling, of_patch, round, more);
    }
}

static void rerun_regressed_tests(const facts_t *facts, ruling_t *ruling)
{
    json_auto_t *alone = names_with(facts->patch, CAUSE_UNKNOWN_RUN_ALONE);
    json_auto_t *with_all = names_with(facts->patch, CAUSE_UNKNOWN_RUN_ALL);
    if (json_array_size(with_all) > 0)
        order_reruns(facts, ruling, PURPOSE_RERUN_SUITE_BASE, PURPOSE_RERUN_SUITE_PATCHED, NULL);
    if (json_array_size(alone) > 0)
        order_reruns(facts, ruling, PURPOSE_RERUN_ALONE_BASE, PURPOSE_RERUN_ALONE_PATCHED, alone);
}

/* One of the base's tests that proves flaky must still pass once with the patched code. */
static void rerun_with_base_tests(const facts_t *facts, ruling_t *ruling)
{
    bool is_due = false;
    ITEMS_EACH (test, facts->patch->base_tests_regressed)
        is_due |= test->never_passed;
    const task_t *last = jobs_find(&facts->tasks, PURPOSE_RERUN_WITH_BASE_TESTS);
    int64_t round = last ? last->round + 1 : 1;
    if (is_due && round <= json_integer_value(patch_term(facts->patch, "reruns")))
        order_with_base_tests(facts, ruling, PURPOSE_RERUN_WITH_BASE_TESTS, round);
}

void check_tests(const facts_t *facts, ruling_t *ruling)
{
    static judge_t *const steps[] = {
        run_both_trees,      complete_first_runs,   stop_if_command_is_missing,
        learn_varying_names, rerun_regressed_tests, rerun_with_base_tests,
        test_verdict_give,
    };
    for (size_t i = 0; i < ARRAY_LEN(steps) && !ruling->verdict && ruling->orders.count == 0; i++)
        steps[i](facts, ruling);
}
