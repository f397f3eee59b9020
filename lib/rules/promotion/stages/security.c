/* The stage `security` has the reflex and its suite scanned. SECURITY_LEVEL decides whether a
 * finding of each severity passes, waits for a person or fails. */
#include "base/settings.h"
#include "base/text.h"
#include "rules/promotion/facts.h"
#include "rules/promotion/reports.h"

#define PURPOSE "scan"
#define SHOWN_MAX 8
#define KEPT_MAX 100
#define TEXT_BYTES_MAX 400

static const verdict_t meaning[SECURITY_LEVEL_MAX + 1][SEVERITY_COUNT] = {
    [1] = {VERDICT_PASSED, VERDICT_PASSED, VERDICT_WAITING},
    [2] = {VERDICT_PASSED, VERDICT_PASSED, VERDICT_FAILED},
    [3] = {VERDICT_PASSED, VERDICT_WAITING, VERDICT_FAILED},
    [4] = {VERDICT_WAITING, VERDICT_FAILED, VERDICT_FAILED},
    [5] = {VERDICT_FAILED, VERDICT_FAILED, VERDICT_FAILED},
};

static json_t *short_text(const char *text)
{
    return evidence_text(bytes_of(text), TEXT_BYTES_MAX);
}

static json_t *evidence_of(const scan_finding_t *finding)
{
    return json_pack("{s:o, s:I, s:s, s:o, s:o}", "file", short_text(finding->file), "line",
                     finding->line, "severity", severity_names[finding->severity], "rule",
                     short_text(finding->rule), "message", short_text(finding->message));
}

static void show(buffer_t *out, const scan_finding_t *finding)
{
    buffer_format(out, "\n%.*s, line %lld: %s, %s: %.*s",
                  BYTES_FORMAT(text_head(bytes_of(finding->file), TEXT_BYTES_MAX)), finding->line,
                  severity_names[finding->severity], finding->rule,
                  BYTES_FORMAT(text_head(bytes_of(finding->message), TEXT_BYTES_MAX)));
}

void stage_security(const facts_t *facts, ruling_t *ruling)
{
    const task_t *scan = tasks_find(&facts->tasks, PURPOSE);
    if (!scan) {
        ruling_order(ruling,
                     (order_t){PURPOSE, promotion_job_with_tests(facts->promotion, KIND_SCAN)});
        return;
    }
    const scan_report_t *report = ruling_require_report(ruling, scan, "the scan");
    if (!report)
        return;

    int64_t level = facts->promotion->security_level;
    size_t counts[VERDICT_COUNT] = {0};
    CLEANUP(buffer_free) buffer_t shown = {0};
    json_t *kept = json_array();
    for (size_t i = 0; i < report->findings.count; i++) {
        const scan_finding_t *finding = &report->findings.items[i];
        verdict_t verdict = meaning[level][finding->severity];
        counts[verdict]++;
        if (i < SHOWN_MAX && verdict != VERDICT_PASSED)
            show(&shown, finding);
        if (i < KEPT_MAX)
            json_array_append_new(kept, evidence_of(finding));
    }
    ruling->evidence = json_pack("{s:I, s:I, s:o, s:o}", "job", (json_int_t)scan->job_id, "level",
                                 (json_int_t)level, "bandit", short_text(report->bandit_version),
                                 "findings", kept);

    if (counts[VERDICT_FAILED] > 0)
        ruling_give(ruling, VERDICT_FAILED, "%zu finding%s to mend (SECURITY_LEVEL %" PRId64 ")",
                    PLURAL(counts[VERDICT_FAILED]), level);
    else if (counts[VERDICT_WAITING] > 0)
        ruling_give(ruling, VERDICT_WAITING, "%zu finding%s that only a person can accept",
                    PLURAL(counts[VERDICT_WAITING]));
    else if (counts[VERDICT_PASSED] > 0)
        ruling_give(ruling, VERDICT_PASSED,
                    "%zu finding%s, below what SECURITY_LEVEL %" PRId64 " stops",
                    PLURAL(counts[VERDICT_PASSED]), level);
    else
        ruling_give(ruling, VERDICT_PASSED, "no findings");
    buffer_add(&ruling->detail, buffer_bytes(&shown));
}
