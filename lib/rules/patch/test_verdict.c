#include "rules/patch/test_verdict.h"

#include <math.h>

#include "rules/patch/findings.h"
#include "rules/patch/gaps.h"
#include "rules/patch/test_name.h"

/* The reasons name only so many tests, so that the other doubts still fit among them. */
#define TESTS_TOLD_MAX 8

#define add_doubt(ruling, ...) ruling_add_reason(ruling, VERDICT_WAITING, __VA_ARGS__)

/* Adds a reason, which begins with `lead`, for each threshold that `delta` breaches. */
static void add_breaches(const facts_t *facts, ruling_t *ruling, const double *delta,
                         verdict_t verdict, const char *lead)
{
    breaches_t breaches = limits_check(facts->patch->terms, delta);
    for (size_t i = 0; i < breaches.count; i++)
        ruling_add_reason(ruling, verdict, "%s%s", lead, breaches.items[i].words);
}

/* Adds a reason if the job with this purpose was run and did not finish. */
static void add_unfinished(const facts_t *facts, ruling_t *ruling, purpose_t purpose,
                           verdict_t verdict, const char *what)
{
    const task_t *job = jobs_find(&facts->tasks, purpose);
    if (job && repository_why_unfinished(job).data)
        ruling_add_reason(ruling, verdict, "%s (job %" PRId64 "): %.*s", what, job->job_id,
                          BYTES_FORMAT(repository_why_unfinished(job)));
}

/* A command that does not finish is the patch's fault only if it does finish on the base. */
static void fail_if_unfinished(const facts_t *facts, ruling_t *ruling, purpose_t of_base,
                               purpose_t of_patch, const char *what)
{
    if (jobs_command(&facts->tasks, of_base) &&
        !jobs_runtimes_differ(&facts->tasks, of_base, of_patch))
        add_unfinished(facts, ruling, of_patch, VERDICT_FAILED, what);
}

static void fail_on_proof(const facts_t *facts, ruling_t *ruling)
{
    fail_if_unfinished(facts, ruling, PURPOSE_BASE, PURPOSE_PATCHED, "the suite did not finish");
    double delta[MEASURE_COUNT];
    findings_delta(facts, delta);
    if (!isnan(delta[MEASURE_ERRORS])) /* A doubtful test is no proof. */
        regressed_count(&facts->patch->regressed, false, delta);
    add_breaches(facts, ruling, delta, VERDICT_FAILED, "");
    fail_if_unfinished(facts, ruling, PURPOSE_ROI_BASE, PURPOSE_ROI_PATCHED,
                       "the roi_command gave no ROI after the patch");
}

static void doubt_unreadable(const facts_t *facts, ruling_t *ruling, purpose_t purpose,
                             const char *whose)
{
    const task_t *job = jobs_find(&facts->tasks, purpose);
    const command_report_t *report = job ? job->report : NULL;
    for (size_t i = 0; report && i < report->unreadable.count; i++)
        add_doubt(ruling, "a test report of %s cannot be parsed (job %" PRId64 "): %s", whose,
                  job->job_id, report->unreadable.items[i]);
}

static void doubt_runtimes(const facts_t *facts, ruling_t *ruling, purpose_t of_base,
                           purpose_t of_patch)
{
    if (!jobs_runtimes_differ(&facts->tasks, of_base, of_patch))
        return;
    const task_t *base = jobs_find(&facts->tasks, of_base);
    const task_t *patched = jobs_find(&facts->tasks, of_patch);
    add_doubt(ruling,
              "jobs %" PRId64 " and %" PRId64 " cannot be compared, since their workers' runtimes "
              "differ; pin the versions of the requirements, or give the bot labels. The base had "
              "%.*s, and the patch %.*s",
              base->job_id, patched->job_id, BYTES_FORMAT(base->runtime),
              BYTES_FORMAT(patched->runtime));
}

static void doubt_runs(const facts_t *facts, ruling_t *ruling)
{
    add_unfinished(facts, ruling, PURPOSE_BASE, VERDICT_WAITING,
                   "the base's suite did not finish, so there is nothing to compare with");
    add_unfinished(facts, ruling, PURPOSE_PATCHED, VERDICT_WAITING,
                   "the suite did not finish with the patch");
    add_unfinished(facts, ruling, PURPOSE_ROI_BASE, VERDICT_WAITING,
                   "the roi_command gave no ROI for the base");
    if (!ruling->verdict)
        add_unfinished(facts, ruling, PURPOSE_PATCHED_WITH_BASE_TESTS, VERDICT_WAITING,
                       "only its own tests pass it: the base's did not finish");
    doubt_runtimes(facts, ruling, PURPOSE_BASE, PURPOSE_PATCHED);
    doubt_runtimes(facts, ruling, PURPOSE_BASE, PURPOSE_PATCHED_WITH_BASE_TESTS);
    doubt_runtimes(facts, ruling, PURPOSE_ROI_BASE, PURPOSE_ROI_PATCHED);
    doubt_unreadable(facts, ruling, PURPOSE_BASE, "the base");
    doubt_unreadable(facts, ruling, PURPOSE_PATCHED, "the patched tree");
    doubt_unreadable(facts, ruling, PURPOSE_PATCHED_WITH_BASE_TESTS,
                     "the base's tests on the patched code");
}

static bool has_gap(const facts_t *facts, gap_t gap)
{
    bool has_tolerated_failure = false;
    ITEMS_EACH (test, facts->patch->regressed)
        has_tolerated_failure |= regressed_is_counted(test);
    return gap_is_open(gap, facts, has_tolerated_failure);
}

static void doubt_status(const facts_t *facts, ruling_t *ruling)
{
    const tasks_t *jobs = &facts->tasks;
    if (has_gap(facts, GAP_STATUS))
        add_doubt(ruling,
                  "the test_command ends with status %lld (job %" PRId64 "), and what fails on "
                  "the base already could be hiding a new failure of a step that reports no tests; "
                  "mend or skip what fails, or end the command with the test runner alone",
                  jobs_command(jobs, PURPOSE_PATCHED)->status,
                  jobs_find(jobs, PURPOSE_PATCHED)->job_id);
}

/* Returns words to follow the test's name, or NULL if the test leaves no doubt. */
static const char *why_doubted(const regressed_test_t *test)
{
    switch (test->cause) {
    case CAUSE_FLAKY_WITH_PATCH:
        return "comes out differently from run to run, and the base does not account for that";
    case CAUSE_UNCONFIRMED:
        return "is worse off, but no rerun on the base finished to show that it is not flaky";
    case CAUSE_REMOVED:
        return NULL; /* doubt_removals() tells of these. */
    case CAUSE_RENUMBERED:
        return "is either a row that the base has under another number, or newly worse off";
    default:
        return test->never_passed ? "is flaky on the base, but never passed with the patch" : NULL;
    }
}

/* A patch may have good reason to change what a test expects, so a person decides. */
static void doubt_base_tests(const facts_t *facts, ruling_t *ruling)
{
    double delta[MEASURE_COUNT] = {NAN, NAN, NAN, NAN};
    regressed_count(&facts->patch->base_tests_regressed, true, delta);
    if (jobs_find(&facts->tasks, PURPOSE_PATCHED_WITH_BASE_TESTS))
        add_breaches(facts, ruling, delta, VERDICT_WAITING,
                     "only its own tests pass it: with the base's tests, ");
    ITEMS_EACH (test, facts->patch->base_tests_regressed)
        if (why_doubted(test))
            add_doubt(ruling, "the base's version of %s %s", test->name, why_doubted(test));
}

static void doubt_own_tests(const facts_t *facts, ruling_t *ruling)
{
    size_t told = 0;
    ITEMS_EACH (test, facts->patch->regressed)
        if (why_doubted(test) && told++ < TESTS_TOLD_MAX)
            add_doubt(ruling, "%s %s", test->name, why_doubted(test));
    if (told > TESTS_TOLD_MAX)
        add_doubt(ruling, "%zu more tests leave such a doubt", told - TESTS_TOLD_MAX);
}

/* The findings list the removed tests, so a reason names one only if it is the only one. */
static void doubt_removals(const facts_t *facts, ruling_t *ruling)
{
    const regressed_test_t *removed = NULL;
    size_t count = 0;
    ITEMS_EACH (test, facts->patch->regressed) {
        if (test->cause == CAUSE_REMOVED) {
            removed = test;
            count++;
        }
    }
    if (count > 1)
        add_doubt(
            ruling,
            "%zu tests were removed: no tests of the patched tree are known to take their places",
            count);
    else if (removed && removed->is_some_row)
        add_doubt(ruling, "a row of %.*s was removed; the ids do not tell which",
                  BYTES_FORMAT(test_name_function(removed->name)));
    else if (removed)
        add_doubt(ruling,
                  "%s was removed: no one test of the patched tree is known to take its place",
                  removed->name);
    ITEMS_EACH (file, facts->patch->files)
        if (file->survey->loses_row_of && !removed && file->role != PATH_CODE)
            add_doubt(ruling, "a row of %s in %s was removed or rewritten",
                      file->survey->loses_row_of, file->survey->path);
}

/* In a repository of several languages, a detected command runs the tests of only one. */
static void doubt_other_languages(const facts_t *facts, ruling_t *ruling)
{
    ITEMS_EACH (file, facts->patch->files) {
        if (!file->survey->needs_command)
            continue;
        add_doubt(ruling,
                  "it changes %s, and `%s` was not run; give the base a reflex.yaml whose `test` "
                  "runs all that should judge a patch",
                  file->survey->path, file->survey->needs_command);
        return;
    }
}

static void require_a_pass(const facts_t *facts, ruling_t *ruling)
{
    if (!ruling->verdict && has_gap(facts, GAP_NO_PASS))
        add_doubt(ruling,
                  "none of the base's tests passes with it, so nothing vouches for it; see `reflex "
                  "logs %" PRId64 "`",
                  gap_vouching_job(&facts->tasks)->job_id);
}

/* An admin who overrules a rejection lets its doubts through too, so the detail tells of them. They
 * are not among the reasons, which say why the patch is rejected. */
static void mention_doubts(const facts_t *facts, ruling_t *ruling)
{
    CLEANUP(ruling_free) ruling_t doubts = {0};
    doubt_own_tests(facts, &doubts);
    doubt_removals(facts, &doubts);
    for (size_t i = 0; i < json_array_size(doubts.reasons); i++)
        ruling_give(ruling, ruling->verdict, "\nalso in doubt: %s",
                    json_string_value(json_array_get(doubts.reasons, i)));
}

static void keep_gaps(const facts_t *facts, ruling_t *ruling)
{
    json_auto_t *gaps = json_array();
    for (gap_t gap = 0; gap < GAP_COUNT; gap++)
        if (has_gap(facts, gap))
            json_array_append_new(gaps, json_string(gap_name(gap)));
    if (json_array_size(gaps) > 0)
        json_object_set(ruling->evidence, "gaps", gaps);
}

void test_verdict_give(const facts_t *facts, ruling_t *ruling)
{
    ruling->evidence = findings_measures(facts);
    json_object_set(ruling->evidence, "command", patch_term(facts->patch, "test_command"));
    keep_gaps(facts, ruling);
    fail_on_proof(facts, ruling);
    if (ruling->verdict) {
        mention_doubts(facts, ruling);
        return;
    }
    doubt_runs(facts, ruling);
    doubt_base_tests(facts, ruling);
    doubt_own_tests(facts, ruling);
    doubt_removals(facts, ruling);
    doubt_other_languages(facts, ruling);
    require_a_pass(facts, ruling);
    doubt_status(facts, ruling);
    if (ruling->verdict)
        return;
    const test_results_t *tests = &jobs_command(&facts->tasks, PURPOSE_PATCHED)->tests;
    ruling_give(ruling, VERDICT_PASSED, "%zu test%s passed, and no threshold is breached",
                PLURAL(test_results_count(tests, TEST_PASSED)));
}
