/* tests: the reflex's own suite must pass. reflex_cell/suite.py says whether it did. */
#include "base/text.h"
#include "rules/stage.h"

#define KEPT_MAX 500
#define FAILURES_SHOWN 3
#define NAME_BYTES_MAX 120
#define DETAIL_BYTES_MAX 1000

static bool went_wrong(const json_t *test)
{
    bytes_t outcome = report_text(test, "outcome");
    return !bytes_is(outcome, "passed") && !bytes_is(outcome, "skipped");
}

static void show_failure(ruling_t *ruling, const json_t *test)
{
    buffer_format(&ruling->detail, "\n%.*s",
                  BYTES_FORMAT(text_head(report_text(test, "name"), NAME_BYTES_MAX)));
    bytes_t rest = text_tail(report_text(test, "detail"), DETAIL_BYTES_MAX);
    for (bytes_t line; bytes_split(&rest, '\n', &line);)
        buffer_format(&ruling->detail, "\n  %.*s", BYTES_FORMAT(line));
}

void stage_tests(const dossier_t *dossier, ruling_t *ruling)
{
    const trial_t *suite = dossier_find(dossier, PURPOSE_SUITE);
    if (!suite) {
        ruling_order(ruling, (order_t){KIND_TEST, PURPOSE_SUITE, .with_tests = true});
        return;
    }
    const json_t *report = ruling_demand_report(ruling, suite, "the suite");
    if (!report)
        return;
    bool passed = json_is_true(json_object_get(report, "passed"));
    if (!passed)
        ruling_give(ruling, VERDICT_FAILED, "%.*s",
                    BYTES_FORMAT(text_head(report_text(report, "reason"), DETAIL_BYTES_MAX)));

    const json_t *tests = json_object_get(report, "tests");
    json_t *kept = json_array();
    size_t total = json_array_size(tests), failures = 0, skipped = 0;
    for (size_t i = 0; i < total; i++) {
        const json_t *test = json_array_get(tests, i);
        skipped += bytes_is(report_text(test, "outcome"), "skipped");
        if (went_wrong(test) && failures++ < FAILURES_SHOWN && !passed)
            show_failure(ruling, test);
        if (i < KEPT_MAX)
            json_array_append_new(
                kept, json_pack("{s:o, s:o}", "name",
                                evidence_text(report_text(test, "name"), NAME_BYTES_MAX), "outcome",
                                evidence_text(report_text(test, "outcome"), 16)));
    }
    ruling->evidence = json_pack("{s:I, s:I, s:I, s:I, s:o}", "job", (json_int_t)suite->id, "total",
                                 (json_int_t)total, "failed", (json_int_t)failures, "skipped",
                                 (json_int_t)skipped, "tests", kept);
    if (passed)
        ruling_give(ruling, VERDICT_PASSED, "%zu test%s passed", PLURAL(total - skipped));
    if (!passed && dossier->wants_network &&
        (!dossier->network_allowed || dossier->requested_by_bot))
        buffer_format(&ruling->detail,
                      "\nA suite has the network only after `reflex allow`, and only "
                      "when a person runs it.");
    if (passed && skipped > 0)
        buffer_format(&ruling->detail, ", %zu skipped", skipped);
    if (passed && !json_is_true(json_object_get(report, "imported")))
        buffer_format(&ruling->detail, "\nwarning: the suite never imports the reflex");
}
