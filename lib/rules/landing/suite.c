#include "rules/landing/suite.h"

#include "rules/landing/failed_tests.h"
#include "rules/patch/gaps.h"
#include "rules/patch/test_name.h"

/* A first run that is no good for comparison is made again, up to so many times in all. */
#define FIRST_RUNS_MAX 3
#define NAMES_MAX 100

static const task_t *first_run(const facts_t *facts, purpose_t purpose)
{
    return jobs_find(&facts->tasks, purpose);
}

/* A branch whose suite is broken must not keep out the revert that mends it. */
static bool is_approved(const facts_t *facts, gap_t gap)
{
    const command_report_t *candidate = jobs_command(&facts->tasks, PURPOSE_PATCHED);
    if (facts->landing->is_revert && candidate && !candidate->why_not_passed && gap != GAP_NO_PASS)
        return true;
    const accepted_check_t *tests = &facts->landing->checks[CHECK_tests];
    const json_t *seen = tests->is_waived ? json_object_get(tests->evidence, "gaps") : NULL;
    for (size_t i = 0; i < json_array_size(seen); i++)
        if (string_is(json_string_value(json_array_get(seen, i)), gap_name(gap)))
            return true;
    return false;
}

/* A first run may have no pass by chance, above all if the suite reports only its exit status. */
static bool rerun_has_a_pass(const tasks_t *jobs)
{
    ITEMS_EACH (job, *jobs)
        if (job_has_purpose(job, PURPOSE_RERUN_SUITE_PATCHED) && job_all_results(job) &&
            test_results_count(job_all_results(job), TEST_PASSED) > 0)
            return true;
    return false;
}

static bool has_new_gap(const facts_t *facts, gap_t gap, bool has_allowed_failure)
{
    if (gap == GAP_NO_PASS && rerun_has_a_pass(&facts->tasks))
        return false;
    return gap_is_open(gap, facts, has_allowed_failure) && !is_approved(facts, gap);
}

/* A parent whose build has failed by chance would make all the candidate's tests look new. */
static bool parent_stopped_early(const tasks_t *jobs)
{
    const command_report_t *parent = jobs_command(jobs, PURPOSE_BASE);
    const command_report_t *candidate = jobs_command(jobs, PURPOSE_PATCHED);
    return parent && parent->runner == RUNNER_STATUS && parent->status != 0 && candidate &&
           candidate->runner != RUNNER_STATUS;
}

static bool is_no_good(const facts_t *facts, purpose_t purpose)
{
    const task_t *job = first_run(facts, purpose);
    if (!jobs_command(&facts->tasks, purpose))
        return job->is_cached ||
               !is_approved(facts,
                            purpose == PURPOSE_BASE ? GAP_BASE_UNFINISHED : GAP_PATCHED_UNFINISHED);
    return (!job_all_results(job) && !is_approved(facts, GAP_UNREADABLE)) ||
           has_new_gap(facts, GAP_RUNTIMES, false) ||
           (purpose == PURPOSE_BASE && parent_stopped_early(&facts->tasks));
}

static void order_first_runs(const facts_t *facts, ruling_t *ruling)
{
    static const purpose_t both[] = {PURPOSE_BASE, PURPOSE_PATCHED};
    for (size_t i = 0; i < ARRAY_LEN(both); i++) {
        const task_t *job = first_run(facts, both[i]);
        if (!job || (job->round + 1 < FIRST_RUNS_MAX && is_no_good(facts, both[i])))
            landing_order_run(facts, ruling, PURPOSE_BASE, both[i], job ? job->round + 1 : 0, NULL);
    }
}

/* A test that seems gone may only have a name that is different in every run. */
static void learn_varying_names(const facts_t *facts, ruling_t *ruling)
{
    if (facts->patch->regressed.pairing.may_vary && !jobs_find(&facts->tasks, PURPOSE_BASE_NAMES))
        landing_order_run(facts, ruling, PURPOSE_BASE_NAMES, PURPOSE_BASE_NAMES, 0, NULL);
}

/* The reruns of each purpose are numbered from 1. */
static int reruns_ordered(const facts_t *facts, purpose_t purpose)
{
    const task_t *last = jobs_find(&facts->tasks, purpose);
    return last ? (int)last->round : 0;
}

static void order_up_to(const facts_t *facts, ruling_t *ruling, purpose_t of_base,
                        purpose_t purpose, int total, json_t *only)
{
    json_auto_t *more = json_pack("{s:O?}", "only", only);
    for (int round = reruns_ordered(facts, purpose) + 1; round <= total; round++)
        landing_order_run(facts, ruling, of_base, purpose, round, more);
}

/* Every run without the other tests has the same ones, so that each counts for all of them. A test
 * that has another name on the parent is listed under both. */
static json_t *names_to_run_alone(const failed_tests_t *failed_tests)
{
    json_t *names = json_array();
    ITEMS_EACH (failed, *failed_tests) {
        const regressed_test_t *test = &failed->test;
        if (!failed->record.can_run_alone)
            continue;
        json_array_append_new(names, json_string(test->name));
        if (test->base_name && !string_is(test->base_name, test->name))
            json_array_append_new(names, json_string(test->base_name));
    }
    return names;
}

static void order_reruns(const facts_t *facts, ruling_t *ruling, const failed_tests_t *failed_tests,
                         bool is_alone)
{
    int on_parent = 0, on_candidate = 0;
    ITEMS_EACH (failed, *failed_tests) {
        if (failed->blame.is_alone != is_alone)
            continue;
        on_parent = MAX(on_parent, failed->blame.parent_reruns);
        on_candidate = MAX(on_candidate, failed->blame.candidate_reruns);
    }
    json_auto_t *only = is_alone ? names_to_run_alone(failed_tests) : NULL;
    purpose_t of_base = is_alone ? PURPOSE_RERUN_ALONE_BASE : PURPOSE_RERUN_SUITE_BASE;
    purpose_t of_candidate = is_alone ? PURPOSE_RERUN_ALONE_PATCHED : PURPOSE_RERUN_SUITE_PATCHED;
    order_up_to(facts, ruling, of_base, of_base, on_parent, only);
    order_up_to(facts, ruling, of_base, of_candidate, on_candidate, only);
}

/* One run in which the whole command succeeds shows that its exit status hides nothing. */
static void seek_a_success(const facts_t *facts, ruling_t *ruling,
                           const failed_tests_t *failed_tests)
{
    int ordered = reruns_ordered(facts, PURPOSE_RERUN_SUITE_PATCHED);
    if (ordered < BLAME_TRIES && has_new_gap(facts, GAP_STATUS, failed_tests->has_allowed_failure))
        order_up_to(facts, ruling, PURPOSE_RERUN_SUITE_BASE, PURPOSE_RERUN_SUITE_PATCHED,
                    blame_next_batch(ordered), NULL);
}

/* Adds a name to one of the evidence's lists. Returns false if the list has it, or is full. */
static bool list(ruling_t *ruling, const char *key, const char *name)
{
    json_t *names = json_object_get(ruling->evidence, key);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (string_is(json_string_value(json_array_get(names, i)), name))
            return false;
    return json_array_size(names) < NAMES_MAX &&
           json_array_append_new(names, json_string(name)) == 0;
}

static const char *shown_name(const regressed_test_t *test)
{
    return string_is(test->name, TEST_EXIT_STATUS) ? "the test_command" : test->name;
}

static const char *what_happens(const regressed_test_t *test)
{
    if (test->after == TEST_ABSENT)
        return "is gone";
    return test->after == TEST_SKIPPED ? "is skipped" : "fails";
}

static void tell_blame(const facts_t *facts, ruling_t *ruling, const failed_test_t *failed)
{
    const rerun_record_t *record = &failed->record;
    const regressed_test_t *test = &failed->test;
    tallies_t all =
        blame_with_first_runs(record->kind, failed->blame.is_alone ? record->alone : record->whole);
    const char *on_parent =
        record->kind == FAILURE_MUST_PASS
            ? ""
            : arena_format(&ruling->arena, ", and in %d of %d without it", all.parent.failed,
                           all.parent.failed + all.parent.passed);
    ruling_add_reason(ruling, VERDICT_FAILED,
                      "%s %s in %d of %d runs with this change%s; see `reflex logs %" PRId64 "`",
                      shown_name(test), what_happens(test), all.candidate.failed,
                      all.candidate.failed + all.candidate.passed, on_parent,
                      first_run(facts, PURPOSE_PATCHED)->job_id);
}

/* Whether the reruns so far, though too few for proof, all speak against the candidate. */
static bool looks_broken(const failed_test_t *failed)
{
    const rerun_record_t *record = &failed->record;
    const tallies_t *reruns = record->can_run_alone ? &record->alone : &record->whole;
    return failed->blame.on == BLAME_UNKNOWN && reruns->candidate.failed > 0 &&
           reruns->candidate.passed == 0 &&
           (record->kind == FAILURE_MUST_PASS || reruns->parent.failed == 0);
}

/* One proof is enough to fail a candidate, so the other tests then get no more reruns. */
static void fail_if_to_blame(const facts_t *facts, ruling_t *ruling,
                             const failed_tests_t *failed_tests)
{
    ITEMS_EACH (failed, *failed_tests)
        if (failed->blame.on == BLAME_CANDIDATE && list(ruling, "tests", failed->test.name))
            tell_blame(facts, ruling, failed);
    ITEMS_EACH (failed, *failed_tests)
        if (ruling->verdict && looks_broken(failed))
            list(ruling, "tests", failed->test.name);
}

static void fail_for_missing_tests(const facts_t *facts, ruling_t *ruling, const json_t *missing)
{
    for (size_t i = 0; i < json_array_size(missing); i++) {
        const char *name = json_string_value(json_array_get(missing, i));
        if (list(ruling, "tests", name))
            ruling_add_reason(ruling, VERDICT_FAILED,
                              "%s must pass, but no such test ran; see `reflex logs %" PRId64 "`",
                              name, first_run(facts, PURPOSE_PATCHED)->job_id);
    }
}

static void tell_gap(const facts_t *facts, ruling_t *ruling, gap_t gap)
{
    static const char *const words[GAP_COUNT] = {
        [GAP_BASE_UNFINISHED] = "the suite does not finish without this change, so there is "
                                "nothing to compare with",
        [GAP_PATCHED_UNFINISHED] = "the suite does not finish with this change",
        [GAP_RUNTIMES] = "the runs cannot be compared, since their workers' runtimes differ; pin "
                         "the versions of the requirements, or give the bot labels",
        [GAP_UNREADABLE] = "the runs cannot be compared, since a test report cannot be parsed",
        [GAP_RENUMBERED] = "a row of parameters fails, and the ids do not tell whether it failed "
                           "before",
        [GAP_NO_PASS] = "no test passes with this change, so nothing vouches for it",
        [GAP_STATUS] = "the test_command never succeeds with this change, and what fails anyway "
                       "could be hiding a new failure; mend or skip what fails on the branch",
    };
    const task_t *parent = first_run(facts, PURPOSE_BASE);
    bool is_of_parent =
        gap == GAP_BASE_UNFINISHED || (gap == GAP_UNREADABLE && !job_all_results(parent));
    const task_t *job = is_of_parent ? parent : first_run(facts, PURPOSE_PATCHED);
    bytes_t why = repository_why_unfinished(job);
    ruling_add_reason(ruling, VERDICT_FAILED, "%s%s%.*s; see `reflex logs %" PRId64 "`", words[gap],
                      why.data ? ": " : "", BYTES_FORMAT(why), job->job_id);
}

static void conclude(const facts_t *facts, ruling_t *ruling, const failed_tests_t *failed_tests)
{
    fail_for_missing_tests(facts, ruling, failed_tests->missing);
    for (gap_t gap = 0; gap < GAP_COUNT; gap++)
        if (has_new_gap(facts, gap, failed_tests->has_allowed_failure))
            tell_gap(facts, ruling, gap);
    if (!ruling->verdict)
        ruling_give(ruling, VERDICT_PASSED, "no test is worse off than its verdict allows");
}

static void judge_failed_tests(const facts_t *facts, ruling_t *ruling)
{
    CLEANUP(failed_tests_free) failed_tests_t failed_tests = failed_tests_find(facts);
    ruling->evidence = json_pack("{s:[], s:[]}", "tests", "flaky");
    ITEMS_EACH (failed, failed_tests)
        if (failed->blame.on == BLAME_CHANCE)
            list(ruling, "flaky", failed->test.name);
    fail_if_to_blame(facts, ruling, &failed_tests);
    if (ruling->verdict)
        return;
    order_reruns(facts, ruling, &failed_tests, true);
    order_reruns(facts, ruling, &failed_tests, false);
    if (ruling->orders.count == 0)
        seek_a_success(facts, ruling, &failed_tests);
    if (ruling->orders.count == 0)
        conclude(facts, ruling, &failed_tests);
}

void suite_judge(const facts_t *facts, ruling_t *ruling)
{
    static judge_t *const steps[] = {order_first_runs, learn_varying_names, judge_failed_tests};
    for (size_t i = 0; i < ARRAY_LEN(steps) && ruling->orders.count == 0; i++)
        steps[i](facts, ruling);
}

void suite_name_failures(const facts_t *facts, ruling_t *ruling)
{
    const task_t *job = first_run(facts, PURPOSE_PATCHED);
    if (!job) {
        order_first_runs(facts, ruling);
        return;
    }
    CLEANUP(failed_tests_free) failed_tests_t failed_tests = failed_tests_find(facts);
    ruling->evidence = json_pack("{s:[], s:[]}", "tests", "flaky");
    ITEMS_EACH (failed, failed_tests)
        if (failed->record.kind != FAILURE_ON_BOTH && list(ruling, "tests", failed->test.name))
            ruling_add_reason(ruling, VERDICT_FAILED,
                              "%s %s in its one run; see `reflex logs %" PRId64 "`",
                              shown_name(&failed->test), what_happens(&failed->test), job->job_id);
    if (!ruling->verdict)
        ruling_give(ruling, VERDICT_SKIPPED, "the candidate has failed already");
}
