#include "rules/patch/task/fixed.h"

#include "rules/patch/test_name.h"

static bool has_failed(const test_t *test)
{
    return test && (test->result == TEST_FAILED || test->result == TEST_ERROR);
}

/* Returns the result of a test, or else that of its file, if the file could not be imported. */
static const test_t *result_in(const command_report_t *report, const char *origin, const char *name)
{
    const test_t *test = test_results_find(&report->tests, origin);
    bytes_t file = test_name_file(name);
    CLEANUP(memory_free) char *path = file.data && !test ? bytes_string(file) : NULL;
    return test ? test : test_results_find(&report->tests, path);
}

bool fixed_only_by_editing(const facts_t *facts, const char *name)
{
    const command_report_t *unedited = jobs_command(&facts->tasks, PURPOSE_PATCHED_WITH_BASE_TESTS);
    if (!unedited)
        return false;
    const char *origin = pairing_origin(&facts->patch->regressed.pairing, name);
    const test_t *test = result_in(unedited, origin ? origin : name, name);
    return test && test->result != TEST_PASSED;
}

/* Returns the base's failure that this test of the patched run has taken the place of, or NULL. */
static const test_t *mended_failure(const facts_t *facts, const test_t *test)
{
    if (test->result != TEST_PASSED)
        return NULL;
    const test_t *before =
        result_in(jobs_command(&facts->tasks, PURPOSE_BASE),
                  pairing_origin(&facts->patch->regressed.pairing, test->name), test->name);
    return has_failed(before) && !fixed_only_by_editing(facts, test->name) ? before : NULL;
}

static const test_results_t *patched_tests(const facts_t *facts)
{
    static const test_results_t none;
    return jobs_can_compare(&facts->tasks, PURPOSE_BASE, PURPOSE_PATCHED)
               ? &jobs_command(&facts->tasks, PURPOSE_PATCHED)->tests
               : &none;
}

void fixed_order_reruns(const facts_t *facts, ruling_t *ruling)
{
    if (jobs_find(&facts->tasks, PURPOSE_RERUN_FIXED_BASE))
        return;
    json_auto_t *names = json_array();
    bool runs_alone = true;
    ITEMS_EACH (test, *patched_tests(facts)) {
        const test_t *before = mended_failure(facts, test);
        /* Chance has no part in a broken import, and a test that hangs would take too long. */
        if (!before || before->is_collecting || before->has_hung)
            continue;
        runner_t runner = jobs_command(&facts->tasks, PURPOSE_BASE)->runner;
        runs_alone &= !before->needs_all && (runner == RUNNER_PYTEST || runner == RUNNER_UNITTEST);
        json_array_append_new(names, json_string(before->name));
    }
    /* A flaky test that passes for fixed claims only the functions that it enters, and rejects no
     * patch. So to find it out is worth at most one more run of a whole suite. */
    int64_t reruns = json_integer_value(patch_term(facts->patch, "reruns"));
    int64_t rounds = json_array_size(names) == 0 ? 0 : runs_alone ? reruns : MIN(reruns, 1);
    json_auto_t *more = json_pack("{s:O?}", "only", runs_alone ? names : NULL);
    for (int64_t round = 1; round <= rounds; round++)
        patch_order_run(facts, ruling, PURPOSE_RERUN_FIXED_BASE, round, more);
}

static bool is_flaky(const facts_t *facts, const test_t *failure)
{
    ITEMS_EACH (job, facts->tasks)
        if (job_has_purpose(job, PURPOSE_RERUN_FIXED_BASE) &&
            test_results_get(job_all_results(job), failure->name) == TEST_PASSED)
            return true;
    return false;
}

json_t *patch_fixed_tests(const facts_t *facts)
{
    json_t *names = json_array();
    ITEMS_EACH (test, *patched_tests(facts)) {
        const test_t *before = mended_failure(facts, test);
        if (before && !is_flaky(facts, before))
            json_array_append_new(names, json_string(test->name));
    }
    return names;
}

size_t fixed_count_failing(const facts_t *facts)
{
    const command_report_t *base = jobs_command(&facts->tasks, PURPOSE_BASE);
    size_t count = 0;
    for (size_t i = 0; base && i < base->tests.count; i++)
        count += has_failed(&base->tests.items[i]) && !is_flaky(facts, &base->tests.items[i]);
    return count;
}
