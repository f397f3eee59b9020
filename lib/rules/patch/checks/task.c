/* The check `task` asks whether a patch did what it was asked to do. It is asked by the tests of
 * --must-pass, and by the hidden tests of a task. With neither, the check only says what the patch
 * has mended, and never stops it. Its parts are in rules/patch/task/.
 *
 * A bot reads this verdict. So of the hidden tests it may tell only whether they passed. */
#include "base/text.h"
#include "rules/patch/task/fixed.h"
#include "rules/patch/task/hidden.h"
#include "rules/patch/task/lookup.h"
#include "rules/patch/task/remarks.h"
#include "rules/patch/test_name.h"

#define UNMET_LISTED_MAX 100
#define WHY_BYTES_MAX 200

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void tell_missing(ruling_t *ruling, const char *name, const command_report_t *report)
{
    suggestion_t suggestion = {.typed = bytes_of(name)};
    ITEMS_EACH (test, report->tests)
        suggestion_offer(&suggestion, strstr(name, "::") ? test_name_function(test->name)
                                                         : test_name_leaf(test->name));
    const char *advice = "check its name, and that the test_command selects it";
    if (report->runner == RUNNER_STATUS)
        advice = "the test_command reported only its exit status";
    else if (suggestion.best[0])
        advice = arena_format(&ruling->arena, "did you mean %s?", suggestion.best);
    ruling_add_reason(ruling, VERDICT_FAILED, "%s must pass, but no such test ran; %s", name,
                      advice);
}

static void tell_unmet(ruling_t *ruling, const json_t *unmet, const command_report_t *report)
{
    const test_t *test = test_results_find(&report->tests, text_in(unmet, "test"));
    if (!test) {
        tell_missing(ruling, text_in(unmet, "name"), report);
    } else if (test->is_collecting) {
        ruling_add_reason(ruling, VERDICT_FAILED, "%s must pass, but %s %s", text_in(unmet, "name"),
                          test->name,
                          test->result == TEST_SKIPPED ? "is skipped" : "cannot be loaded");
    } else if (test->result == TEST_SKIPPED) {
        ruling_add_reason(ruling, VERDICT_FAILED, "%s must pass, but it was skipped%s%.*s",
                          test->name, test->detail ? ": " : "",
                          BYTES_FORMAT(text_head(bytes_of(test->detail), WHY_BYTES_MAX)));
    } else {
        ruling_add_reason(ruling, VERDICT_FAILED, "%s must pass, but it %s", test->name,
                          test->result == TEST_FAILED ? "failed" : "had an error");
    }
}

/* A patch may have good reason to change what a test expects, so a person decides. The base's
 * version is looked up by the same name, since the patch may have dropped a row that fails. */
static void doubt_edits(const facts_t *facts, ruling_t *ruling, test_lookup_t *patched)
{
    const command_report_t *unedited = jobs_command(&facts->tasks, PURPOSE_PATCHED_WITH_BASE_TESTS);
    if (!unedited)
        return;
    CLEANUP(test_lookup_destroy) test_lookup_t *original = test_lookup_new(&unedited->tests, NULL);
    const json_t *names = facts->patch->must_pass;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        found_tests_t now = test_lookup_find(patched, name),
                      before = test_lookup_find(original, name);
        bool is_edited = false;
        ITEMS_EACH (test, now)
            is_edited |= fixed_only_by_editing(facts, (*test)->name);
        ITEMS_EACH (test, before)
            is_edited |= (*test)->result == TEST_FAILED || (*test)->result == TEST_ERROR;
        if (is_edited)
            ruling_add_reason(ruling, VERDICT_WAITING,
                              "%s passes only as the patch has edited it: the base's version does "
                              "not pass on the patched code",
                              name);
    }
}

static void judge_named_tests(const facts_t *facts, ruling_t *ruling)
{
    const json_t *names = facts->patch->must_pass;
    if (json_array_size(names) == 0)
        return;
    const command_report_t *report = jobs_command(&facts->tasks, PURPOSE_PATCHED);
    if (!report) {
        ruling_add_reason(ruling, VERDICT_FAILED,
                          "the tests of --must-pass are not known to pass, since the suite did not "
                          "finish");
        return;
    }
    CLEANUP(test_lookup_destroy) test_lookup_t *lookup = test_lookup_new(&report->tests, NULL);
    json_t *unmet = test_lookup_unmet(lookup, names);
    while (json_array_size(unmet) > UNMET_LISTED_MAX)
        json_array_remove(unmet, json_array_size(unmet) - 1);
    json_object_set_new(ruling->evidence, "unmet", unmet);
    for (size_t i = 0; i < MIN(json_array_size(unmet), REASONS_MAX - 1); i++)
        tell_unmet(ruling, json_array_get(unmet, i), report);
    if (!ruling->verdict)
        doubt_edits(facts, ruling, lookup);
}

static void judge_hidden_tests(const facts_t *facts, ruling_t *ruling)
{
    if (!facts->patch->hidden_task.id)
        return;
    if (hidden_could_not_start(facts)) {
        ruling->cannot_be_judged = true;
        ruling_add_reason(ruling, VERDICT_SKIPPED, "%sa worker could not start the hidden tests",
                          patch_checklist.not_judged);
        return;
    }
    json_auto_t *result = hidden_result(facts);
    bool passed = json_is_true(json_object_get(result, "passed"));
    json_object_set_new(ruling->evidence, "hidden_tests_passed", json_boolean(passed));
    if (!passed)
        ruling_add_reason(ruling, VERDICT_FAILED, "the hidden tests of the task %.*s did not pass",
                          BYTES_FORMAT(facts->patch->hidden_task.name));
}

/* Adds a clause to the detail. */
static void say(ruling_t *ruling, const char *words)
{
    buffer_join(&ruling->detail, ruling->reasons ? "\n" : "; ", bytes_of(words));
}

static void tell_what_passed(const facts_t *facts, ruling_t *ruling, size_t fixed_count)
{
    const patch_facts_t *patch = facts->patch;
    bool has_names = json_array_size(patch->must_pass) > 0;
    if (has_names)
        say(ruling, "the tests of --must-pass passed");
    if (patch->hidden_task.id)
        say(ruling, arena_format(&ruling->arena, "the hidden tests of the task %.*s passed",
                                 BYTES_FORMAT(patch->hidden_task.name)));
    ruling->verdict =
        has_names || patch->hidden_task.id || fixed_count > 0 ? VERDICT_PASSED : VERDICT_SKIPPED;
    if (ruling->verdict == VERDICT_SKIPPED)
        say(ruling, "no test is asked for by --must-pass or --task");
}

static void tell_what_changed(const facts_t *facts, ruling_t *ruling, size_t fixed_count)
{
    if (fixed_count > 0)
        say(ruling, arena_format(&ruling->arena, "it mends %zu test%s that failed on the base",
                                 PLURAL(fixed_count)));
    json_auto_t *remarks = task_remarks(facts);
    for (size_t i = 0; i < json_array_size(remarks); i++)
        say(ruling, json_string_value(json_array_get(remarks, i)));
}

void check_task(const facts_t *facts, ruling_t *ruling)
{
    hidden_order(facts, ruling);
    fixed_order_reruns(facts, ruling);
    if (ruling->orders.count > 0)
        return;
    json_auto_t *fixed = patch_fixed_tests(facts);
    ruling->evidence = json_pack("{s:I, s:[], s:n}", "fixed", (json_int_t)json_array_size(fixed),
                                 "unmet", "hidden_tests_passed");
    judge_named_tests(facts, ruling);
    judge_hidden_tests(facts, ruling);
    if (!ruling->verdict)
        tell_what_passed(facts, ruling, json_array_size(fixed));
    tell_what_changed(facts, ruling, json_array_size(fixed));
}
