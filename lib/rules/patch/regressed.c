#include "rules/patch/regressed.h"

#include "rules/bot/limits.h"
#include "rules/patch/test_name.h"

#define PYTEST_FOUND_NO_TESTS 5

typedef struct {
    const command_report_t *base, *after;
    json_t *changed;    /* Its keys are the paths that the patch changes. */
    bool lost_a_module; /* A file of tests can no longer be collected. */
} search_t;

bool regressed_is_worse(test_result_t before, test_result_t after)
{
    switch (after) {
    case TEST_ERROR:
        return before != TEST_ERROR;
    case TEST_FAILED:
        return before != TEST_FAILED && before != TEST_ERROR;
    case TEST_PASSED:
        return false;
    default:
        return before == TEST_PASSED;
    }
}

/* Whether the file that the test is in is a key of `object`. */
static bool has_file_of(const json_t *object, const char *name)
{
    bytes_t file = test_name_file(name);
    return file.data && json_object_getn(object, file.data, file.size);
}

static void add(regressed_t *self, regressed_test_t test)
{
    self->items = memory_grow(self->items, self->count, sizeof(test));
    self->items[self->count++] = test;
}

/* Whether a failure that the base's report lacks is known to be new. It could be in a report that
 * cannot be read, or be what made the base's command fail. */
static bool is_known_as_new(const search_t *search, const char *name)
{
    if (string_is(name, TEST_EXIT_STATUS))
        return search->base->status == 0;
    return search->base->unreadable.count == 0;
}

static void consider_present(regressed_t *self, search_t *search, const test_t *test)
{
    if (string_is(test->name, TEST_EXIT_STATUS) && search->after->runner == RUNNER_PYTEST &&
        search->after->status == PYTEST_FOUND_NO_TESTS)
        return; /* The tests that are gone are judged instead. */
    const test_results_t *base = &search->base->tests;
    const char *origin = pairing_origin(&self->pairing, test->name);
    regressed_test_t found = {test->name, origin, test, test->result};
    if (regressed_is_worse(test_results_get(base, origin), test->result) &&
        (origin || is_known_as_new(search, test->name))) {
        search->lost_a_module |= test->is_collecting;
        add(self, found);
    } else if (json_object_get(self->pairing.guessed, test->name) &&
               regressed_is_worse(test_results_get(base, test->name), test->result)) {
        found.cause = CAUSE_RENUMBERED;
        add(self, found);
    }
}

/* Whether a test that is gone was stopped from running: its file cannot be imported or skips
 * itself, or the command failed before it had any test to report. */
static bool was_stopped(const search_t *search, const char *name)
{
    return search->lost_a_module || has_file_of(search->after->tests.places, name) ||
           (search->after->runner == RUNNER_STATUS && search->after->status != 0);
}

static void consider_gone(regressed_t *self, const search_t *search, const test_t *test)
{
    const char *name = test->name;
    regressed_test_t found = {name, name, NULL, TEST_ABSENT};
    if (self->purpose == PURPOSE_PATCHED &&
        (json_object_get(self->pairing.replaced, name) || !was_stopped(search, name))) {
        found.cause = CAUSE_REMOVED;
        found.is_some_row = json_object_get(self->pairing.lookalikes, name);
    }
    if (test->result == TEST_PASSED ||
        (found.cause == CAUSE_REMOVED && has_file_of(search->changed, name)))
        add(self, found);
}

static bool is_gone(const regressed_t *self, const test_t *test)
{
    return test_is_real(test) && (!pairing_successor(&self->pairing, test->name) ||
                                  json_object_get(self->pairing.replaced, test->name));
}

/* Chance has no part if the test's file cannot be imported, or if the patch has edited it out.
 * A test that hung is not run again either, since each run would last the whole time limit. */
static bool is_certain(const search_t *search, const regressed_test_t *found)
{
    if (found->after == TEST_FAILED || found->after == TEST_ERROR)
        return found->test->is_collecting || found->test->has_hung;
    return search->lost_a_module || has_file_of(search->changed, found->name);
}

regressed_t regressed_find(const tasks_t *jobs, purpose_t purpose)
{
    regressed_t self = {.purpose = purpose};
    const survey_report_t *survey = jobs_survey(jobs, PURPOSE_SURVEY_PATCH);
    if (!survey || !jobs_can_compare(jobs, PURPOSE_BASE, purpose))
        return self;
    json_auto_t *changed = json_object();
    ITEMS_EACH (change, survey->changes)
        json_object_set(changed, change->path, json_true());
    search_t search = {jobs_command(jobs, PURPOSE_BASE), jobs_command(jobs, purpose), changed};
    const task_t *unedited =
        purpose == PURPOSE_PATCHED ? jobs_find(jobs, PURPOSE_PATCHED_WITH_BASE_TESTS) : NULL;
    self.pairing = pairing_find((pairing_runs_t){
        .before = &search.base->tests,
        .after = &search.after->tests,
        .repeated = job_all_results(jobs_find(jobs, PURPOSE_BASE_NAMES)),
        .unedited = job_all_results(unedited),
        .renamed = survey->renamed,
    });

    ITEMS_EACH (test, search.after->tests)
        consider_present(&self, &search, test);
    /* A test that seems gone may be in a report that cannot be read. */
    ITEMS_EACH (test, search.base->tests)
        if (search.after->unreadable.count == 0 && is_gone(&self, test))
            consider_gone(&self, &search, test);
    ITEMS_EACH (found, self)
        found->is_certain = is_certain(&search, found);
    return self;
}

void regressed_free(regressed_t *self)
{
    free(self->items);
    pairing_free(&self->pairing);
}

bool regressed_is_counted(const regressed_test_t *test)
{
    return test->cause != CAUSE_FLAKY_ON_BASE && test->cause != CAUSE_REMOVED &&
           test->cause != CAUSE_RENUMBERED;
}

static bool is_doubtful(const regressed_test_t *test)
{
    return test->cause == CAUSE_FLAKY_WITH_PATCH || test->cause == CAUSE_UNCONFIRMED;
}

void regressed_count(const regressed_t *self, bool with_doubtful, double *delta)
{
    delta[MEASURE_ERRORS] = delta[MEASURE_TEST_FAILURES] = 0;
    ITEMS_EACH (test, *self)
        if (regressed_is_counted(test) && (with_doubtful || !is_doubtful(test)))
            delta[test->after == TEST_ERROR ? MEASURE_ERRORS : MEASURE_TEST_FAILURES]++;
}
