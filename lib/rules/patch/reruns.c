#include "rules/patch/reruns.h"

/* How one test came out in the reruns of one purpose. */
typedef struct {
    bool were_ordered;
    int finished, passed;
    int same_bad_result; /* How often it had the result that made it a regressed test. */
} rerun_tally_t;

reruns_t reruns_open(const tasks_t *jobs, const regressed_t *regressed)
{
    return (reruns_t){
        .jobs = jobs,
        .base = jobs_command(jobs, PURPOSE_BASE),
        .after = jobs_command(jobs, regressed->purpose),
        .purpose_after = regressed->purpose,
        .pairing = &regressed->pairing,
        .has_own_tests = regressed->purpose == PURPOSE_PATCHED,
        .by_job = memory_new(jobs->count, sizeof(pairing_t)),
    };
}

void reruns_close(reruns_t *self)
{
    for (size_t i = 0; i < self->jobs->count; i++)
        pairing_free(&self->by_job[i]);
    free(self->by_job);
}

test_result_t reruns_result(reruns_t *self, const task_t *job, which_tree_t tree,
                            const regressed_test_t *test)
{
    bool is_patched = tree == TREE_PATCHED;
    const test_results_t *results = job_all_results(job);
    const char *name = is_patched ? test->name : test->base_name;
    if (pairing_varies(self->pairing, test->base_name)) {
        const command_report_t *first = is_patched ? self->after : self->base;
        pairing_t *pairing = &self->by_job[job - self->jobs->items];
        if (!pairing->origins)
            *pairing = pairing_find((pairing_runs_t){&first->tests, results, results});
        name = pairing_successor(pairing, name);
    }
    return test_results_get(results, name);
}

static rerun_tally_t tally(reruns_t *self, purpose_t purpose, const regressed_test_t *test)
{
    rerun_tally_t sum = {0};
    ITEMS_EACH (job, *self->jobs) {
        if (!job_has_purpose(job, purpose))
            continue;
        sum.were_ordered = true;
        bool is_patched = purposes[purpose].tree == TREE_PATCHED;
        const task_t *first =
            jobs_find(self->jobs, is_patched ? self->purpose_after : PURPOSE_BASE);
        if (!job_all_results(job) || job_runtimes_differ(job, first))
            continue;
        test_result_t result = reruns_result(self, job, purposes[purpose].tree, test);
        sum.finished++;
        sum.same_bad_result += result == test->after;
        sum.passed += result == TEST_PASSED;
    }
    return sum;
}

bool reruns_can_run_alone(const reruns_t *self, const regressed_test_t *test)
{
    return self->base && self->after &&
           (self->base->runner == RUNNER_PYTEST || self->base->runner == RUNNER_UNITTEST) &&
           self->after->runner == self->base->runner && !(test->test && test->test->needs_all) &&
           !pairing_varies(self->pairing, test->base_name);
}

/* Returns the cause as the runs without the other tests show it. */
static cause_t cause_when_alone(reruns_t *self, const regressed_test_t *test)
{
    if (!reruns_can_run_alone(self, test))
        return CAUSE_UNKNOWN_RUN_ALL;
    rerun_tally_t base = tally(self, PURPOSE_RERUN_ALONE_BASE, test);
    rerun_tally_t patched = tally(self, PURPOSE_RERUN_ALONE_PATCHED, test);
    if (!base.were_ordered)
        return CAUSE_UNKNOWN_RUN_ALONE;
    if (base.same_bad_result == base.finished) /* It may need another test. */
        return CAUSE_UNKNOWN_RUN_ALL;
    if (base.same_bad_result > 0)
        return CAUSE_FLAKY_ON_BASE;
    if (!self->has_own_tests)
        return CAUSE_PATCH;
    if (patched.passed == patched.finished) /* Another test may spoil it. */
        return CAUSE_UNKNOWN_RUN_ALL;
    return patched.passed > 0 ? CAUSE_FLAKY_WITH_PATCH : CAUSE_PATCH;
}

static cause_t cause_of(reruns_t *self, const regressed_test_t *test)
{
    cause_t alone = cause_when_alone(self, test);
    rerun_tally_t base = tally(self, PURPOSE_RERUN_SUITE_BASE, test);
    if (alone == CAUSE_UNKNOWN_RUN_ALONE || !base.were_ordered)
        return alone;
    if (alone == CAUSE_FLAKY_ON_BASE || base.same_bad_result > 0)
        return CAUSE_FLAKY_ON_BASE;
    if (base.finished == 0 && tally(self, PURPOSE_RERUN_ALONE_BASE, test).passed == 0)
        return CAUSE_UNCONFIRMED;
    bool passed_again =
        self->has_own_tests && tally(self, PURPOSE_RERUN_SUITE_PATCHED, test).passed > 0;
    return alone == CAUSE_FLAKY_WITH_PATCH || passed_again ? CAUSE_FLAKY_WITH_PATCH : CAUSE_PATCH;
}

/* Whether the test has passed once with the patched code. If the whole suite was run again, a pass
 * without the other tests is not enough. */
static bool has_passed(reruns_t *self, const regressed_test_t *test)
{
    if (!self->has_own_tests)
        return tally(self, PURPOSE_RERUN_WITH_BASE_TESTS, test).passed > 0;
    rerun_tally_t whole = tally(self, PURPOSE_RERUN_SUITE_PATCHED, test);
    return (whole.were_ordered ? whole : tally(self, PURPOSE_RERUN_ALONE_PATCHED, test)).passed > 0;
}

void reruns_assign_causes(const tasks_t *jobs, regressed_t *regressed)
{
    CLEANUP(reruns_close) reruns_t self = reruns_open(jobs, regressed);
    ITEMS_EACH (test, *regressed) {
        if (test->cause != CAUSE_PATCH || test->is_certain)
            continue;
        test->cause = cause_of(&self, test);
        test->never_passed = test->cause == CAUSE_FLAKY_ON_BASE && !has_passed(&self, test);
    }
}
