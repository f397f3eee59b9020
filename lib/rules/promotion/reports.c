#include "rules/promotion/reports.h"

const char *const severity_names[SEVERITY_COUNT] = {"low", "medium", "high"};

const void *suite_report_decode(decoding_t *decoding, json_t *json)
{
    suite_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    int passed = false, imports_reflex = false;
    json_t *tests = NULL;
    decode_unpack(decoding, json, "{s:b, s:o}", "passed", &passed, "tests", &tests);
    if (passed)
        decode_unpack(decoding, json, "{s:b}", "imported", &imports_reflex);
    else
        decode_unpack(decoding, json, "{s:s}", "reason", &report->why_not_passed);
    report->imports_reflex = imports_reflex;
    report->tests = test_results_decode(decoding, tests);
    return report;
}

const void *prepare_report_decode(decoding_t *decoding, json_t *json)
{
    prepare_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    decode_unpack(decoding, json, "{s:o, s:o, s:s}", "tags", &report->tag_edits, "tags_and_version",
                  &report->tag_and_version_edits, "outline", &report->outline);
    return report;
}

static planned_inputs_t decode_planned(decoding_t *decoding, json_t *plan, const char *key)
{
    json_t *array = NULL;
    decode_unpack(decoding, plan, "{s:o}", key, &array);
    planned_inputs_t planned;
    planned.items = decode_items(decoding, array, sizeof(*planned.items), &planned.count);
    ITEMS_EACH (it, planned)
        decode_unpack(decoding, json_array_get(array, it - planned.items), "{s:s, s?s, s?s}",
                      "label", &it->label, "inputs", &it->inputs, "expected", &it->expected);
    return planned;
}

const void *plan_report_decode(decoding_t *decoding, json_t *json)
{
    plan_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    decode_unpack(decoding, json, "{s?s, s?s, s?s}", "problem", &report->problem, "warning",
                  &report->warning, "of_model", &report->of_model);
    if (report->problem)
        return report;
    report->examples = decode_planned(decoding, json, "example");
    report->earlier = decode_planned(decoding, json, "earlier");
    report->derived = decode_planned(decoding, json, "derived");
    report->huge = decode_planned(decoding, json, "huge");
    return report;
}

const void *scan_report_decode(decoding_t *decoding, json_t *json)
{
    scan_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    json_t *findings = NULL;
    decode_unpack(decoding, json, "{s:s, s:o}", "bandit", &report->bandit_version, "findings",
                  &findings);
    report->findings.items =
        decode_items(decoding, findings, sizeof(scan_finding_t), &report->findings.count);
    ITEMS_EACH (it, report->findings) {
        const char *severity = NULL;
        decode_unpack(decoding, json_array_get(findings, it - report->findings.items),
                      "{s:s, s:I, s:s, s:s, s:s}", "file", &it->file, "line", &it->line, "severity",
                      &severity, "rule", &it->rule, "message", &it->message);
        it->severity = decode_word(decoding, severity, severity_names, SEVERITY_COUNT);
    }
    return report;
}

const void *comparison_report_decode(decoding_t *decoding, json_t *json)
{
    comparison_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    json_t *differences = NULL, *unsteady = NULL;
    decode_unpack(decoding, json, "{s:o, s:o}", "differences", &differences, "unsteady", &unsteady);
    report->differences.items = decode_items(decoding, differences, sizeof(answer_difference_t),
                                             &report->differences.count);
    ITEMS_EACH (it, report->differences)
        decode_unpack(decoding, json_array_get(differences, it - report->differences.items),
                      "{s:I, s:s, s:s, s:s}", "run", &it->run, "place", &it->place, "before",
                      &it->before, "after", &it->after);
    report->unsteady.items =
        decode_items(decoding, unsteady, sizeof(json_int_t), &report->unsteady.count);
    ITEMS_EACH (it, report->unsteady)
        decode_unpack(decoding, json_array_get(unsteady, it - report->unsteady.items), "I", it);
    return report;
}

const void *schema_report_decode(decoding_t *decoding, json_t *json)
{
    schema_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    decode_unpack(decoding, json, "{s:I}", "tables", &report->tables);
    return report;
}

const void *drift_report_decode(decoding_t *decoding, json_t *json)
{
    strings_t *missing = arena_alloc(decoding->arena, 1, sizeof(*missing));
    *missing = decode_strings(decoding, json_object_get(json, "missing"));
    return missing;
}
