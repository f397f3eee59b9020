#include "rules/patch/findings.h"

#include <math.h>

#include "base/not_checked.h"
#include "rules/patch/task/fixed.h"
#include "rules/patch/task/remarks.h"
#include "rules/patch/test_name.h"

#define DETAILS_MAX 10

/* The jobs that describe one of the two trees. */
typedef struct {
    purpose_t survey, suite, roi;
} tree_jobs_t;

static const tree_jobs_t before = {PURPOSE_SURVEY_BASE, PURPOSE_BASE, PURPOSE_ROI_BASE};
static const tree_jobs_t after = {PURPOSE_SURVEY_PATCH, PURPOSE_PATCHED, PURPOSE_ROI_PATCHED};

static double roi_of(const facts_t *facts, const tree_jobs_t *side)
{
    const patch_facts_t *patch = facts->patch;
    if (patch_has_roi_command(patch)) {
        const command_report_t *measured = jobs_command(&facts->tasks, side->roi);
        return measured ? measured->roi : NAN;
    }
    if (!patch_measures_roi_and_entropy(patch))
        return NAN;
    return side == &before ? patch->roi_before : patch->roi_after;
}

/* The patch's survey has read only the files that the patch wrote, and those that it replaced. */
static double entropy_of(const facts_t *facts, const tree_jobs_t *side)
{
    const survey_report_t *base = jobs_survey(&facts->tasks, PURPOSE_SURVEY_BASE);
    const survey_report_t *own = jobs_survey(&facts->tasks, side->survey);
    if (!base || !own)
        return NAN;
    entropy_sum_t sum = base->entropy;
    if (side == &after) {
        sum.files += own->entropy.files - own->entropy_removed.files;
        sum.bits += own->entropy.bits - own->entropy_removed.bits;
    }
    return sum.files > 0 ? sum.bits / sum.files : NAN;
}

void findings_delta(const facts_t *facts, double delta[MEASURE_COUNT])
{
    delta[MEASURE_ROI] = jobs_runtimes_differ(&facts->tasks, before.roi, after.roi)
                             ? NAN
                             : limits_delta(roi_of(facts, &before), roi_of(facts, &after));
    delta[MEASURE_ENTROPY] = limits_delta(entropy_of(facts, &before), entropy_of(facts, &after));
    delta[MEASURE_ERRORS] = delta[MEASURE_TEST_FAILURES] = NAN;
    if (jobs_can_compare(&facts->tasks, before.suite, after.suite))
        regressed_count(&facts->patch->regressed, true, delta);
}

json_t *findings_measures(const facts_t *facts)
{
    double delta[MEASURE_COUNT];
    findings_delta(facts, delta);
    json_t *changes = json_object(), *keys = json_array(), *regressions = json_array();
    for (measure_t measure = 0; measure < MEASURE_COUNT; measure++)
        json_object_set_new(changes, measure_name(measure), figure_to_json(delta[measure]));
    breaches_t breaches = limits_check(facts->patch->terms, delta);
    for (size_t i = 0; i < breaches.count; i++) {
        const breach_t *breach = &breaches.items[i];
        json_array_append_new(keys, json_string(breach->key));
        if (breach->is_fleet_limit)
            json_array_append_new(regressions, json_string(measure_name(breach->measure)));
    }
    return json_pack("{s:o, s:o, s:o}", "delta", changes, "breaches", keys, "regressions",
                     regressions);
}

/* A rejection is explained by the checks that failed, and by `paths`, since a change to a guarded
 * file may be why the tests fail. Any other verdict has the reasons of every check. */
static json_t *reasons_of(const facts_t *facts)
{
    bool is_rejected = checklist_conclude(&patch_checklist, facts) == FLOW_FAILED;
    json_t *reasons = json_array();
    for (patch_check_t check = 0; check < CHECK_COUNT; check++) {
        const stored_verdict_t *stored = &facts->verdicts[check];
        if (is_rejected && stored->verdict != VERDICT_FAILED && check != CHECK_paths)
            continue;
        if (!stored->reasons && stored->verdict >= VERDICT_WAITING)
            json_array_append_new(reasons, evidence_text(bytes_of(stored->detail), SIZE_MAX));
        for (size_t i = 0; i < json_array_size(stored->reasons); i++)
            if (json_array_size(reasons) < REASONS_MAX)
                json_array_append(reasons, json_array_get(stored->reasons, i));
    }
    return reasons;
}

static json_t *count_of(const command_report_t *suite, test_result_t result)
{
    return suite ? json_integer((json_int_t)test_results_count(&suite->tests, result))
                 : json_null();
}

static json_t *snapshot(const facts_t *facts, const tree_jobs_t *side)
{
    const task_t *job = jobs_find(&facts->tasks, side->suite);
    const command_report_t *reported = job ? job->report : NULL;
    const command_report_t *suite = jobs_command(&facts->tasks, side->suite);
    const survey_report_t *survey = jobs_survey(&facts->tasks, side->survey);
    return json_pack("{s:s?, s:s?, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o?, s:b}", "runner",
                     reported ? runner_names[reported->runner] : NULL, "tree",
                     survey ? survey->tree : NULL, "roi", figure_to_json(roi_of(facts, side)),
                     "entropy", figure_to_json(entropy_of(facts, side)), "passed",
                     count_of(suite, TEST_PASSED), "test_failures", count_of(suite, TEST_FAILED),
                     "errors", count_of(suite, TEST_ERROR), "skipped",
                     count_of(suite, TEST_SKIPPED), "runtime",
                     evidence_list(job ? job->runtime : BYTES_NONE, ' '), "job",
                     job ? json_integer(job->job_id) : NULL, "cached", job && job->is_cached);
}

static void add_details(json_t *details, const regressed_t *regressed)
{
    ITEMS_EACH (it, *regressed)
        if (regressed_is_counted(it) && json_array_size(details) < DETAILS_MAX)
            json_array_append_new(details, json_pack("{s:s, s:s, s:s?}", "name", it->name,
                                                     "outcome", test_result_name(it->after),
                                                     "detail", it->test ? it->test->detail : NULL));
}

static void add_not_checked(const facts_t *facts, json_t *warnings)
{
    for (patch_check_t check = 0; check < CHECK_COUNT; check++) {
        const json_t *lines = facts->verdicts[check].not_checked;
        for (size_t i = 0; i < MIN(json_array_size(lines), DETAILS_MAX); i++)
            json_array_append_new(warnings,
                                  json_sprintf(NOT_CHECKED_WARNING_FORMAT,
                                               patch_checklist.checks[check].name,
                                               json_string_value(json_array_get(lines, i))));
    }
}

static json_t *warnings_of(const facts_t *facts)
{
    const patch_facts_t *patch = facts->patch;
    json_t *warnings = json_array();
    ITEMS_EACH (job, facts->tasks) {
        bool is_about_code = job->kind == KIND_COMMAND || job->kind == KIND_EVIDENCE;
        json_auto_t *own = is_about_code ? NULL : evidence_list(job->warnings, '\n');
        json_array_extend(warnings, own);
    }
    add_not_checked(facts, warnings);
    const survey_report_t *base = jobs_survey(&facts->tasks, PURPOSE_SURVEY_BASE);
    if (base && base->plan->secrets.count + base->plan->hosts.count > 0)
        json_array_append_new(
            warnings, json_string("a patch's tests get none of reflex.yaml's secrets and hosts"));
    if (base && base->plan->variants.count > 1)
        json_array_append_new(warnings, json_sprintf("of reflex.yaml's matrix, only %s was tested",
                                                     base->plan->variants.items[0].name));
    if (!isnan(patch->roi_before) && patch_has_roi_command(patch))
        json_array_append_new(
            warnings, json_string("the reported ROI is ignored, since the bot has a roi_command"));
    if (!isnan(patch->roi_before) && !patch_measures_roi_and_entropy(patch))
        json_array_append_new(
            warnings, json_string("the reported ROI is ignored, since " TERM_SNAPSHOTS " is off"));
    json_auto_t *remarks = task_remarks(facts);
    json_array_extend(warnings, remarks);
    return warnings;
}

static json_t *jobs_of(const facts_t *facts)
{
    json_t *jobs = json_array();
    ITEMS_EACH (job, facts->tasks)
        if (!kinds[job->kind].is_hidden)
            json_array_append_new(
                jobs, json_pack("{s:I, s:s%, s:s, s:b}", "id", (json_int_t)job->job_id, "purpose",
                                job->purpose.data, job->purpose.size, "outcome",
                                outcome_name(job->outcome), "cached", job->is_cached));
    return jobs;
}

json_t *findings_summary(const facts_t *facts)
{
    json_t *details = json_array();
    add_details(details, &facts->patch->regressed);
    if (json_array_size(details) == 0)
        add_details(details, &facts->patch->base_tests_regressed);
    const char *roi_source = patch_has_roi_command(facts->patch) ? "measured"
                             : isnan(roi_of(facts, &before))     ? NULL
                                                                 : "reported";
    const task_t *surveyor = jobs_find(&facts->tasks, PURPOSE_SURVEY_PATCH);
    const survey_report_t *survey = surveyor ? surveyor->report : NULL;
    json_t *summary =
        json_pack("{s:o, s:o, s:o, s:s?, s:o, s:o, s:o, s:s?}", "reasons", reasons_of(facts),
                  "before", snapshot(facts, &before), "after", snapshot(facts, &after),
                  "roi_source", roi_source, "details", details, "warnings", warnings_of(facts),
                  "jobs", jobs_of(facts), "hunk", survey ? survey->hunk : NULL);
    json_object_update_new(summary, findings_measures(facts));
    return summary;
}

static void list(json_t *lists, const char *key, const char *name)
{
    json_array_append_new(json_object_get(lists, key), json_string(name));
}

static void list_removed(json_t *lists, const regressed_test_t *test)
{
    CLEANUP(memory_free)
    char *some_row = string_format("%.*s[?]", BYTES_FORMAT(test_name_function(test->name)));
    list(lists, "removed_tests", test->is_some_row ? some_row : test->name);
}

json_t *findings_lists(const facts_t *facts)
{
    const patch_facts_t *patch = facts->patch;
    json_t *moves = patch->regressed.pairing.moves;
    json_t *lists =
        json_pack("{s:[], s:[], s:[], s:[], s:[], s:[], s:o, s:[]}", "new_failures", "new_errors",
                  "flaky", "unsteady", "base_test_failures", "removed_tests", "renamed_tests",
                  moves ? json_copy(moves) : json_object(), "changed");
    json_object_set_new(lists, "fixed", patch_fixed_tests(facts));
    ITEMS_EACH (test, patch->regressed) {
        if (regressed_is_counted(test))
            list(lists, test->after == TEST_ERROR ? "new_errors" : "new_failures", test->name);
        if (test->cause == CAUSE_FLAKY_ON_BASE)
            list(lists, "flaky", test->name);
        if (test->cause == CAUSE_FLAKY_WITH_PATCH)
            list(lists, "unsteady", test->name);
        if (test->cause == CAUSE_REMOVED)
            list_removed(lists, test);
    }
    ITEMS_EACH (test, patch->base_tests_regressed)
        if (regressed_is_counted(test))
            list(lists, "base_test_failures", test->name);
    ITEMS_EACH (file, patch->files)
        list(lists, "changed", file->survey->path);
    const survey_report_t *survey = jobs_survey(&facts->tasks, PURPOSE_SURVEY_PATCH);
    json_object_set_new(lists, "hunks",
                        survey && survey->hunks ? json_incref(survey->hunks) : json_array());
    return lists;
}
