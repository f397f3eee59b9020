#include "rules/evidence/verdict.h"

#include <math.h>

#include "base/not_checked.h"
#include "base/text.h"
#include "rules/evidence/report.h"

#define LINE_BYTES_MAX 600
/* The reasons tell only of a check's first findings, so that other checks' still fit among them. */
#define FINDINGS_TOLD_MAX 3

static void add_line(ruling_t *ruling, const char *lead, const char *text)
{
    buffer_join(&ruling->detail, "\n", bytes_of(lead));
    text_add_clean(&ruling->detail, text_head(bytes_of(text), LINE_BYTES_MAX));
}

/* The judged code runs in the job's cell, so it could escape a check by wrecking the job. A check
 * with no answer therefore waits, and is not merely skipped. */
static void wait_for_lack_of_answer(const evidence_rule_t *rule, const task_t *task, bytes_t why,
                                    ruling_t *ruling)
{
    bytes_t line = bytes_of("");
    bytes_split(&why, '\n', &line);
    ruling_add_reason(ruling, VERDICT_WAITING,
                      "the check %s did not finish (job %" PRId64 "): %.*s", rule->name,
                      task->job_id, BYTES_FORMAT(text_head(line, LINE_BYTES_MAX)));
}

static void tell_findings(const section_t *section, verdict_t verdict, ruling_t *ruling)
{
    for (size_t i = 0; i < MIN(section->findings.count, FINDINGS_TOLD_MAX); i++) {
        const finding_t *finding = &section->findings.items[i];
        if (finding->line > 0)
            ruling_add_reason(ruling, verdict, "%s:%lld: %s", finding->path, finding->line,
                              finding->message);
        else
            ruling_add_reason(ruling, verdict, "%s: %s", finding->path, finding->message);
    }
}

static void judge_share(const evidence_rule_t *rule, const json_t *terms, const section_t *section,
                        ruling_t *ruling)
{
    double minimum = evidence_rule_minimum(rule, terms);
    json_object_set_new(ruling->evidence, "minimum", json_real(minimum));
    if (section->share >= minimum)
        return;
    bool is_strict = scrutiny_of(terms) == SCRUTINY_STRICT &&
                     (rule->strict_minimum == 0 || section->share < rule->strict_minimum);
    double shown = json_number_value(json_object_get(ruling->evidence, "share"));
    /* The share is rounded down, so that it never looks as if it reached the minimum. */
    ruling_add_reason(ruling, is_strict ? rule->at_strict : rule->at_standard,
                      "%s is %.0f%%, and must be at least %.4g%%: %s", rule->name,
                      floor(100 * shown + 1e-9), 100 * minimum, section->summary);
}

static void judge_section(const evidence_rule_t *rule, const json_t *terms,
                          const section_t *section, ruling_t *ruling)
{
    scrutiny_t scrutiny = scrutiny_of(terms);
    bool is_borne = rule->bears_doubt && scrutiny != SCRUTINY_STRICT && !section->findings.count;
    bool has_doubt = section->doubt && scrutiny != SCRUTINY_TESTS && !is_borne;
    if (has_doubt)
        ruling_add_reason(ruling, VERDICT_WAITING, "%.*s",
                          BYTES_FORMAT(text_head(bytes_of(section->doubt), LINE_BYTES_MAX)));
    if ((section->skipped || has_doubt) && section->findings.count == 0) {
        ruling->verdict = MAX(ruling->verdict, VERDICT_SKIPPED);
        if (!has_doubt)
            add_line(ruling, "", section->doubt ? section->doubt : section->skipped);
        return;
    }
    bool has_share = rule->minimum && !isnan(section->share);
    if (has_share)
        judge_share(rule, terms, section, ruling);
    else
        tell_findings(section, evidence_rule_penalty(rule, scrutiny), ruling);
    if (ruling->verdict)
        json_object_set(ruling->evidence, "findings", json_object_get(section->json, "findings"));
    if (!has_share || !ruling->verdict)
        add_line(ruling, "", section->summary);
    ruling->verdict = MAX(ruling->verdict, VERDICT_PASSED);
}

/* The flow engine reads `reasons` back from a verdict's evidence, so no job may supply that key. */
static void keep_evidence(const section_t *section, ruling_t *ruling)
{
    json_object_update_missing(ruling->evidence, json_object_get(section->json, "evidence"));
    json_object_del(ruling->evidence, "reasons");
    /* A section's share gives the change the benefit of the doubt. Where its evidence has the share
     * that is certain, people see that one. */
    if (!json_is_number(json_object_get(ruling->evidence, "share")))
        json_object_set(ruling->evidence, "share", json_object_get(section->json, "share"));
    json_object_set(ruling->evidence, "not_checked", json_object_get(section->json, "not_checked"));
}

static void judge_task(const evidence_rule_t *rule, const json_t *terms, const task_t *task,
                       ruling_t *ruling)
{
    ruling->evidence = json_pack("{s:I, s:[]}", "job", (json_int_t)task->job_id, "findings");
    const evidence_report_t *report = task->report;
    const section_t *section = report ? evidence_report_find(report, rule->name) : NULL;
    if (!section || section->failure) {
        bytes_t why = !report            ? task_why_no_report(task)
                      : section          ? bytes_of(section->failure)
                      : report->unusable ? bytes_of(report->unusable)
                                         : bytes_of("its report leaves the check out");
        wait_for_lack_of_answer(rule, task, why, ruling);
        return;
    }
    keep_evidence(section, ruling);
    judge_section(rule, terms, section, ruling);
    for (size_t i = 0; i < MIN(section->not_checked.count, REASONS_MAX); i++)
        add_line(ruling, NOT_CHECKED_IN_DETAIL, section->not_checked.items[i]);
}

bool evidence_verdict_give(const evidence_rule_t *rule, const json_t *terms, const tasks_t *tasks,
                           ruling_t *ruling)
{
    scrutiny_t scrutiny = scrutiny_of(terms);
    const task_t *task = tasks_find(tasks, evidence_rule_purpose(rule));
    if (evidence_rule_penalty(rule, scrutiny) == VERDICT_SKIPPED)
        ruling_give(ruling, VERDICT_SKIPPED, "not run at the scrutiny `%s`",
                    scrutiny_name(scrutiny));
    else if (task)
        judge_task(rule, terms, task, ruling);
    return ruling->verdict != VERDICT_NONE;
}
