/* security: reading/scanner.py finds, and SECURITY_LEVEL decides what each finding means. */
#include "base/settings.h"
#include "base/text.h"
#include "rules/stage.h"

#define PURPOSE "scan"
#define SHOWN_MAX 8
#define KEPT_MAX 100
#define TEXT_BYTES_MAX 400

typedef enum {
    LOW,
    MEDIUM,
    HIGH,
    SEVERITY_COUNT,
} severity_t;

static const verdict_t meaning[SECURITY_LEVEL_MAX + 1][SEVERITY_COUNT] = {
    [1] = {VERDICT_PASSED, VERDICT_PASSED, VERDICT_WAITING},
    [2] = {VERDICT_PASSED, VERDICT_PASSED, VERDICT_FAILED},
    [3] = {VERDICT_PASSED, VERDICT_WAITING, VERDICT_FAILED},
    [4] = {VERDICT_WAITING, VERDICT_FAILED, VERDICT_FAILED},
    [5] = {VERDICT_FAILED, VERDICT_FAILED, VERDICT_FAILED},
};

static verdict_t meaning_of(const dossier_t *dossier, const json_t *finding)
{
    bytes_t name = report_text(finding, "severity");
    severity_t severity = bytes_is(name, "low") ? LOW : bytes_is(name, "medium") ? MEDIUM : HIGH;
    return meaning[dossier->security_level][severity];
}

static json_t *member(const json_t *finding, const char *key)
{
    return evidence_text(report_text(finding, key), TEXT_BYTES_MAX);
}

static json_t *evidence_of(const json_t *finding)
{
    return json_pack("{s:o, s:I, s:o, s:o, s:o}", "file", member(finding, "file"), "line",
                     json_integer_value(json_object_get(finding, "line")), "severity",
                     member(finding, "severity"), "rule", member(finding, "rule"), "message",
                     member(finding, "message"));
}

static void show(buffer_t *out, const json_t *finding)
{
    buffer_format(out, "\n%.*s, line %lld: %.*s, %.*s: %.*s",
                  BYTES_FORMAT(text_head(report_text(finding, "file"), TEXT_BYTES_MAX)),
                  json_integer_value(json_object_get(finding, "line")),
                  BYTES_FORMAT(report_text(finding, "severity")),
                  BYTES_FORMAT(report_text(finding, "rule")),
                  BYTES_FORMAT(text_head(report_text(finding, "message"), TEXT_BYTES_MAX)));
}

void stage_security(const dossier_t *dossier, ruling_t *ruling)
{
    const trial_t *scan = dossier_find(dossier, PURPOSE);
    if (!scan) {
        ruling_order(ruling, (order_t){KIND_SCAN, PURPOSE, .with_tests = true});
        return;
    }
    const json_t *report = ruling_demand_report(ruling, scan, "the scan");
    if (!report)
        return;

    /* The gravest come first. */
    const json_t *findings = json_object_get(report, "findings");
    size_t counts[VERDICT_COUNT] = {0};
    CLEANUP(buffer_free) buffer_t shown = {0};
    json_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        verdict_t verdict = meaning_of(dossier, finding);
        counts[verdict]++;
        if (i < SHOWN_MAX && verdict != VERDICT_PASSED)
            show(&shown, finding);
        if (i < KEPT_MAX)
            json_array_append_new(kept, evidence_of(finding));
    }
    ruling->evidence = json_pack("{s:I, s:I, s:o, s:o}", "job", (json_int_t)scan->id, "level",
                                 (json_int_t)dossier->security_level, "bandit",
                                 member(report, "bandit"), "findings", kept);

    if (counts[VERDICT_FAILED] > 0)
        ruling_give(ruling, VERDICT_FAILED, "%zu finding%s to mend (SECURITY_LEVEL %" PRId64 ")",
                    PLURAL(counts[VERDICT_FAILED]), dossier->security_level);
    else if (counts[VERDICT_WAITING] > 0)
        ruling_give(ruling, VERDICT_WAITING, "%zu finding%s that only a person can accept",
                    PLURAL(counts[VERDICT_WAITING]));
    else if (counts[VERDICT_PASSED] > 0)
        ruling_give(ruling, VERDICT_PASSED,
                    "%zu finding%s, below what SECURITY_LEVEL %" PRId64 " stops",
                    PLURAL(counts[VERDICT_PASSED]), dossier->security_level);
    else
        ruling_give(ruling, VERDICT_PASSED, "no findings");
    buffer_add(&ruling->detail, buffer_bytes(&shown));
}
