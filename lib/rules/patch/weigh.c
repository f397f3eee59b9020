/* From a case whose jobs have all run to its verdict. */
#include <math.h>

#include "rules/patch/findings.h"
#include "rules/patch/hearing.h"

#define hold(self, ...) hearing_give(self, PATCH_WAITING, __VA_ARGS__)

/* Gives `verdict`, with a reason, for each breach. */
static void give_for_breaches(hearing_t *self, const double *delta, const char *verdict,
                              const char *lead)
{
    breaches_t breaches = limits_check(self->known->terms, delta);
    for (size_t i = 0; i < breaches.count; i++)
        hearing_give(self, verdict, "%s%s", lead, breaches.items[i].words);
}

static void weigh_breaches(hearing_t *self)
{
    double delta[MEASURE_COUNT];
    findings_delta(self->known, &self->own, delta);
    if (!isnan(delta[MEASURE_ERRORS]))
        suspects_count(&self->own, false, delta);
    give_for_breaches(self, delta, PATCH_REJECTED, "");

    const case_job_t *base = case_find(self->known, PURPOSE_ROI_BASE),
                     *roi = case_find(self->known, PURPOSE_ROI_PATCHED);
    if (base && roi && !case_job_why_unfinished(base).data && case_job_why_unfinished(roi).data)
        hearing_give(self, PATCH_REJECTED,
                     "the roi_command gave no ROI after the patch (job %" PRId64 "): %.*s", roi->id,
                     BYTES_FORMAT(case_job_why_unfinished(roi)));
}

static void wait_if_unfinished(hearing_t *self, purpose_t purpose, const char *what)
{
    const case_job_t *job = case_find(self->known, purpose);
    if (job && case_job_why_unfinished(job).data)
        hearing_give(self, PATCH_WAITING, "%s (job %" PRId64 "): %.*s", what, job->id,
                     BYTES_FORMAT(case_job_why_unfinished(job)));
}

static void doubt_results(hearing_t *self)
{
    wait_if_unfinished(self, PURPOSE_BASE,
                       "the base's suite did not finish, so there is nothing to compare with");
    wait_if_unfinished(self, PURPOSE_ROI_BASE, "the roi_command gave no ROI for the base");
    wait_if_unfinished(self, PURPOSE_BASE_TESTS,
                       "only its own tests pass it: the base's did not finish");

    const case_job_t *by_base_tests = case_find(self->known, PURPOSE_BASE_TESTS);
    double delta[MEASURE_COUNT] = {NAN, NAN, NAN, NAN};
    suspects_count(&self->by_base_tests, true, delta);
    if (by_base_tests)
        give_for_breaches(self, delta, PATCH_WAITING,
                          "only its own tests pass it: by the base's, ");
    SUSPECTS_EACH (suspect, &self->own)
        if (suspect->fate == FATE_UNSTEADY)
            hold(self,
                 "%s comes out differently from run to run, and the base does not account for that",
                 suspect->name);

    const case_job_t *witness =
        by_base_tests ? by_base_tests : case_find(self->known, PURPOSE_PATCHED);
    if (!self->judgment->verdict && case_job_count(witness, TEST_PASSED) == 0)
        hold(self,
             "none of the base's tests passes with it, so nothing vouches for it; see `reflex logs "
             "%" PRId64 "`",
             witness->id);
}

static bool is_so(const change_t *change, const char *key)
{
    return json_is_true(json_object_get(change->survey, key));
}

/* A patch that only weakens the tests passes the base's too. It is the next patch that gains. */
static void doubt_changed_tests(hearing_t *self)
{
    bool by_status_alone =
        string_is(json_string_value(case_reported(self->known, PURPOSE_BASE, "runner")), "status");
    json_int_t assertions = 0;
    size_t count = 0;
    const char *perhaps_code = NULL;
    CHANGES_EACH (change, self) {
        if (change->has_examples && is_so(change, "changes_examples"))
            hold(self, "it changes examples in %s that the base runs as tests", change->path);
        if (change->role == PATH_CODE)
            continue;
        count++;
        assertions += json_integer_value(json_object_get(change->survey, "assertions"));
        if (change->role == PATH_LIKE_A_TEST && !change->is_added)
            perhaps_code = change->path;
        if (by_status_alone && !change->is_added && is_so(change, "may_drop_tests"))
            hold(self, "it may drop tests from %s, which an exit status alone would not show",
                 change->path);
    }
    if (assertions < 0)
        hold(self, "it leaves the tests with fewer assertions (%+lld)", assertions);
    /* Were it code, the run with the base's tests would have undone its change along with theirs.
     */
    if (perhaps_code && count > 1)
        hold(self, "it changes tests and %s, which may be a test or code; set the bot's test_paths",
             perhaps_code);
}

static void doubt_ways_round(hearing_t *self)
{
    CHANGES_EACH (change, self) {
        const char *sign = json_string_value(
            json_object_get(change->survey, change->role == PATH_TEST ? "as_test" : "as_code"));
        if (sign)
            hold(self, "%s may be out to fool the tests: %s", change->path, sign);
    }
    size_t i;
    const json_t *each;
    json_array_foreach (case_reported(self->known, PURPOSE_SURVEY_PATCH, "new_at_top"), i, each) {
        const char *name = json_string_value(each);
        if (name && paths_is_named(self->known->terms, name) &&
            paths_role(self->known->terms, name) == PATH_CODE)
            hold(self, "it adds %s, which a command names; make would take that for its target",
                 name);
    }
    if (json_is_true(case_reported(self->known, PURPOSE_SURVEY_PATCH, "moves_modules")))
        hold(self, "it changes whether Python looks for modules in src/");
    if (json_is_true(case_reported(self->known, PURPOSE_SURVEY_PATCH, "moves_submodule")))
        hold(self, "it moves a submodule, whose new files were not tested");
}

/* These wait even with a breach: the patch may have changed what the figures mean. */
static void weigh_guarded_paths(hearing_t *self)
{
    const json_t *requirements =
        case_reported(self->known, PURPOSE_SURVEY_BASE, "requirements_files");
    CHANGES_EACH (change, self) {
        const char *why = paths_why_guarded(self->known->terms, requirements, change->path);
        if (why)
            hold(self, "it touches %s, which %s", change->path, why);
    }
}

void hearing_weigh(hearing_t *self)
{
    weigh_breaches(self);
    if (!self->judgment->verdict) {
        doubt_results(self);
        doubt_changed_tests(self);
        doubt_ways_round(self);
    }
    weigh_guarded_paths(self);
    if (!self->judgment->verdict)
        self->judgment->verdict = PATCH_ACCEPTED;
}
