#include "rules/patch/suspects.h"

#include "rules/bot/limits.h"

/* Below this, a test's never passing with the patch is not put down to its flakiness. Three reruns
 * cannot get there; from five on, they can. */
#define CHANCE_MIN 0.02

typedef struct {
    bool ordered;
    int finished, as_suspected, passed;
} tally_t;

typedef struct {
    const case_t *known;
    const case_job_t *base, *after;
    json_t *changed; /* the patch's paths, as keys */
    bool lost_a_module;
} search_t;

bool suspects_is_worse(test_result_t before, test_result_t after)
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

static tally_t tally(const case_t *known, purpose_t purpose, const suspect_t *suspect)
{
    tally_t sum = {0};
    JOBS_EACH (job, known) {
        sum.ordered |= job->purpose == purpose;
        if (job->purpose != purpose || case_job_why_unfinished(job).data)
            continue;
        test_result_t result = test_result_of(json_object_get(job->tests, suspect->name));
        sum.finished++;
        sum.as_suspected += result == suspect->after;
        sum.passed += result == TEST_PASSED;
    }
    return sum;
}

static bool has_flag(const json_t *test, const char *flag)
{
    return json_is_true(json_object_get(test, flag));
}

/* Chance has no part in it: its file cannot be imported, or the patch has edited it out. */
static bool is_certain(const search_t *search, const suspect_t *suspect)
{
    if (suspect->after == TEST_FAILED || suspect->after == TEST_ERROR)
        return has_flag(suspect->test, "collecting");
    const char *colons = strstr(suspect->name, "::");
    return search->lost_a_module ||
           (colons && json_object_getn(search->changed, suspect->name, colons - suspect->name));
}

static bool is_pytest(const case_job_t *job)
{
    return string_is(json_string_value(json_object_get(job->report, "runner")), "pytest");
}

static fate_t fate_alone(const search_t *search, const suspect_t *suspect)
{
    if (!is_pytest(search->base) || !is_pytest(search->after) || has_flag(suspect->test, "whole"))
        return FATE_RUN_WHOLE;
    tally_t base = tally(search->known, PURPOSE_ALONE_BASE, suspect);
    tally_t patched = tally(search->known, PURPOSE_ALONE_PATCHED, suspect);
    if (!base.ordered)
        return FATE_RUN_ALONE;
    if (base.as_suspected > 0 || base.finished == 0)
        return base.as_suspected < base.finished ? FATE_FLAKY : FATE_RUN_WHOLE;
    if (search->after->purpose != PURPOSE_PATCHED)
        return FATE_STANDS;
    return patched.passed == patched.finished ? FATE_RUN_WHOLE
           : patched.passed > 0               ? FATE_UNSTEADY
                                              : FATE_STANDS;
}

static fate_t fate_of(const search_t *search, const suspect_t *suspect)
{
    if (!(figure_in(search->known->terms, "reruns") > 0) || is_certain(search, suspect))
        return FATE_STANDS;
    fate_t fate = fate_alone(search, suspect);
    tally_t base = tally(search->known, PURPOSE_AGAIN_BASE, suspect);
    if (fate == FATE_RUN_ALONE || !base.ordered)
        return fate;
    if (fate == FATE_FLAKY || base.as_suspected > 0)
        return FATE_FLAKY;
    bool passed_again = search->after->purpose == PURPOSE_PATCHED &&
                        tally(search->known, PURPOSE_AGAIN_PATCHED, suspect).passed > 0;
    return fate == FATE_UNSTEADY || passed_again ? FATE_UNSTEADY : FATE_STANDS;
}

static tally_t tally_both(const case_t *known, purpose_t alone, purpose_t again,
                          const suspect_t *suspect)
{
    tally_t whole = tally(known, again, suspect);
    return whole.ordered ? whole : tally(known, alone, suspect);
}

/* Were the trees alike, how likely is it that all the good runs fell to the base? The first run on
 * each tree counts too. */
static void weigh_flakiness(const case_t *known, suspect_t *suspect)
{
    tally_t base = tally_both(known, PURPOSE_ALONE_BASE, PURPOSE_AGAIN_BASE, suspect);
    tally_t patched = tally_both(known, PURPOSE_ALONE_PATCHED, PURPOSE_AGAIN_PATCHED, suspect);
    suspect->never_passed =
        tally(known, PURPOSE_ALONE_PATCHED, suspect).passed + patched.passed == 0;
    double chance = 1;
    for (int good = 0; good <= base.finished - base.as_suspected; good++)
        chance *=
            (double)(base.finished + 1 - good) / (base.finished + patched.finished + 2 - good);
    if (suspect->never_passed && chance < CHANCE_MIN)
        suspect->fate = FATE_UNSTEADY;
}

static void consider(suspects_t *self, search_t *search, const char *name)
{
    const json_t *test = json_object_get(search->after->tests, name);
    if (!suspects_is_worse(test_result_of(json_object_get(search->base->tests, name)),
                           test_result_of(test)))
        return;
    search->lost_a_module |= has_flag(test, "collecting");
    self->items = memory_grow(self->items, self->count, sizeof(suspect_t));
    self->items[self->count++] = (suspect_t){name, test, test_result_of(test)};
}

suspects_t suspects_find(const case_t *known, purpose_t purpose)
{
    suspects_t found = {0};
    json_auto_t *changed = json_object();
    search_t search = {known, case_find(known, PURPOSE_BASE), case_find(known, purpose), changed};
    if (!search.base || !search.after || case_job_why_unfinished(search.base).data ||
        case_job_why_unfinished(search.after).data)
        return found;

    size_t i;
    const char *name;
    const json_t *each;
    json_array_foreach (case_reported(known, PURPOSE_SURVEY_PATCH, "changes"), i, each)
        json_object_set(changed, json_string_value(json_object_get(each, "path")), json_true());
    json_object_foreach (search.after->tests, name, each)
        consider(&found, &search, name);
    json_object_foreach (search.base->tests, name, each)
        if (!json_object_get(search.after->tests, name))
            consider(&found, &search, name);
    SUSPECTS_EACH (suspect, &found) {
        suspect->fate = fate_of(&search, suspect);
        if (suspect->fate == FATE_FLAKY && purpose == PURPOSE_PATCHED)
            weigh_flakiness(known, suspect);
    }
    return found;
}

void suspects_free(suspects_t *self)
{
    free(self->items);
}

void suspects_count(const suspects_t *self, bool with_unsteady, double *delta)
{
    delta[MEASURE_ERRORS] = delta[MEASURE_TEST_FAILURES] = 0;
    SUSPECTS_EACH (suspect, self)
        if (suspect->fate != FATE_FLAKY && (with_unsteady || suspect->fate != FATE_UNSTEADY))
            delta[suspect->after == TEST_ERROR ? MEASURE_ERRORS : MEASURE_TEST_FAILURES]++;
}
