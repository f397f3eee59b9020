#include "rules/repository/reports.h"

#include <math.h>

const char *const runner_names[RUNNER_COUNT] = {
    [RUNNER_PYTEST] = "pytest", [RUNNER_UNITTEST] = "unittest", [RUNNER_NODE] = "node",
    [RUNNER_JEST] = "jest",     [RUNNER_VITEST] = "vitest",     [RUNNER_MOCHA] = "mocha",
    [RUNNER_GO] = "go",         [RUNNER_CARGO] = "cargo",       [RUNNER_CTEST] = "ctest",
    [RUNNER_TAP] = "tap",       [RUNNER_JUNIT] = "junit",       [RUNNER_STATUS] = "status",
};

static entropy_sum_t decode_entropy(decoding_t *decoding, json_t *survey, const char *key)
{
    entropy_sum_t sum = {NAN, NAN};
    if (!json_is_null(json_object_get(survey, key)))
        decode_unpack(decoding, survey, "{s:{s:F, s:F}}", key, "files", &sum.files, "bits",
                      &sum.bits);
    return sum;
}

static file_change_t decode_change(decoding_t *decoding, json_t *json)
{
    file_change_t change = {0};
    const char *how = NULL;
    int changes_examples = false, may_drop_tests = false, is_unscanned = false;
    decode_unpack(decoding, json, "{s:s, s:s, s:I, s:b, s:b, s?b, s?s, s?s, s?s, s?s}", "path",
                  &change.path, "change", &how, "assertions", &change.assertions,
                  "changes_examples", &changes_examples, "may_drop_tests", &may_drop_tests,
                  "is_unscanned", &is_unscanned, "as_code", &change.sign_as_code, "as_test",
                  &change.sign_as_test, "text_direction", &change.text_direction, "loses_row_of",
                  &change.loses_row_of);
    decode_unpack(decoding, json, "{s?s}", "needs_command", &change.needs_command);
    change.is_added = string_is(how, "added");
    change.changes_examples = changes_examples;
    change.may_drop_tests = may_drop_tests;
    change.is_unscanned = is_unscanned;
    return change;
}

static void decode_patch(decoding_t *decoding, json_t *json, survey_report_t *report)
{
    json_t *changes = NULL, *left_out = NULL, *new_at_top = NULL;
    int moves_modules = false, moves_submodule = false;
    decode_unpack(decoding, json, "{s:o, s:o, s:o, s:o, s:b, s:b}", "changes", &changes, "renamed",
                  &report->renamed, "left_out", &left_out, "new_at_top", &new_at_top,
                  "moves_modules", &moves_modules, "moves_submodule", &moves_submodule);
    report->changes.items =
        decode_items(decoding, changes, sizeof(file_change_t), &report->changes.count);
    for (size_t i = 0; i < report->changes.count; i++)
        report->changes.items[i] = decode_change(decoding, json_array_get(changes, i));
    report->hunks = json_object_get(json, "hunks");
    report->left_out = decode_strings(decoding, left_out);
    report->new_at_top = decode_strings(decoding, new_at_top);
    report->moves_modules = moves_modules;
    report->moves_submodule = moves_submodule;
    report->entropy_removed = decode_entropy(decoding, json, "entropy_removed");
    report->setup_change = setup_change_decode(decoding, json_object_get(json, "setup_change"));
}

const void *survey_report_decode(decoding_t *decoding, json_t *json)
{
    survey_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    decode_unpack(decoding, json, "{s?s}", "unusable", &report->unusable);
    if (report->unusable) {
        report->hunk = decode_text_or_null(decoding, json_object_get(json, "hunk"));
        return report;
    }
    decode_unpack(decoding, json, "{s:s}", "tree", &report->tree);
    report->entropy = decode_entropy(decoding, json, "entropy");
    if (json_object_get(json, "plan"))
        report->plan = plan_decode(decoding, json_object_get(json, "plan"));
    else
        decode_patch(decoding, json, report);
    return report;
}

static void decode_results(decoding_t *decoding, json_t *json, command_report_t *report)
{
    const char *runner = NULL;
    json_t *why_unfinished = NULL, *tests = NULL;
    decode_unpack(decoding, json, "{s:I, s:s, s:s, s:o, s:o}", "status", &report->status, "runner",
                  &runner, "collection", &report->collection, "why_unfinished", &why_unfinished,
                  "tests", &tests);
    decode_unpack(decoding, json, "{s?F}", "reached_limit_s", &report->reached_limit_s);
    report->runner = decode_word(decoding, runner, runner_names, RUNNER_COUNT);
    report->why_unfinished = decode_text_or_null(decoding, why_unfinished);
    report->tests = test_results_decode(decoding, tests);
    json_object_del(json, "tests"); /* They take several times the memory of their structs. */
}

const void *command_report_decode(decoding_t *decoding, json_t *json)
{
    command_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    int passed = false;
    json_t *unreadable = NULL;
    report->roi = NAN;
    decode_unpack(decoding, json, "{s:b, s:o, s?s, s?F}", "passed", &passed, "unreadable",
                  &unreadable, "unusable", &report->unusable, "roi", &report->roi);
    report->unreadable = decode_strings(decoding, unreadable);
    if (!passed)
        decode_unpack(decoding, json, "{s:s}", "reason", &report->why_not_passed);
    json_t *artifacts = json_object_get(json, "artifacts");
    if (artifacts) {
        decode_unpack(decoding, artifacts, "{s:I}", "count", &report->artifact_count);
        report->why_no_artifacts =
            decode_text_or_null(decoding, json_object_get(artifacts, "why_refused"));
    }
    if (json_object_get(json, "tests"))
        decode_results(decoding, json, report);
    else if (!report->unusable && isnan(report->roi))
        decode_unpack(decoding, json, "{s:s}", "why_unfinished", &report->why_unfinished);
    return report;
}

bytes_t repository_why_unfinished(const task_t *task)
{
    if (!task->report)
        return task_why_no_report(task);
    if (task->kind == KIND_SETUP)
        return bytes_of(((const setup_report_t *)task->report)->why_failed);
    if (task->kind == KIND_SURVEY)
        return bytes_of(((const survey_report_t *)task->report)->unusable);
    const command_report_t *report = task->report;
    return bytes_of(report->unusable ? report->unusable : report->why_unfinished);
}
