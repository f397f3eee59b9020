/* The stage `tests` runs the reflex's own suite, which must pass. */
#include "base/text.h"
#include "rules/promotion/facts.h"
#include "rules/promotion/reports.h"

#define KEPT_MAX 500
#define FAILURES_SHOWN 3
#define NAME_BYTES_MAX 120
#define DETAIL_BYTES_MAX 1000

static void show_failures(const test_results_t *tests, buffer_t *out)
{
    size_t shown = 0;
    ITEMS_EACH (test, *tests) {
        if (test->result < TEST_FAILED || shown++ >= FAILURES_SHOWN)
            continue;
        buffer_format(out, "\n%.*s", BYTES_FORMAT(text_head(bytes_of(test->name), NAME_BYTES_MAX)));
        bytes_t rest = text_tail(bytes_of(test->detail), DETAIL_BYTES_MAX);
        for (bytes_t line; bytes_split(&rest, '\n', &line);)
            buffer_format(out, "\n  %.*s", BYTES_FORMAT(line));
    }
}

static json_t *evidence_of(const task_t *suite, const test_results_t *tests)
{
    json_t *kept = json_array();
    ITEMS_EACH (test, *tests)
        if (json_array_size(kept) < KEPT_MAX)
            json_array_append_new(kept,
                                  json_pack("{s:o, s:s}", "name",
                                            evidence_text(bytes_of(test->name), NAME_BYTES_MAX),
                                            "outcome", test_result_name(test->result)));
    size_t failed = test_results_count(tests, TEST_FAILED) + test_results_count(tests, TEST_ERROR);
    return json_pack("{s:I, s:I, s:I, s:I, s:o}", "job", (json_int_t)suite->job_id, "total",
                     (json_int_t)tests->count, "failed", (json_int_t)failed, "skipped",
                     (json_int_t)test_results_count(tests, TEST_SKIPPED), "tests", kept);
}

static void fail(const promotion_facts_t *version, const suite_report_t *report, ruling_t *ruling)
{
    ruling_give(ruling, VERDICT_FAILED, "%.*s",
                BYTES_FORMAT(text_head(bytes_of(report->why_not_passed), DETAIL_BYTES_MAX)));
    show_failures(&report->tests, &ruling->detail);
    if ((version->wants_network || version->names_hosts) &&
        (!version->network_allowed || version->requested_by_bot))
        buffer_format(&ruling->detail,
                      "\nA suite has the network only after `reflex allow`, and only "
                      "when a person runs it.");
}

static void pass(const suite_report_t *report, ruling_t *ruling)
{
    size_t skipped = test_results_count(&report->tests, TEST_SKIPPED);
    ruling_give(ruling, VERDICT_PASSED, "%zu test%s passed", PLURAL(report->tests.count - skipped));
    if (skipped > 0)
        buffer_format(&ruling->detail, ", %zu skipped", skipped);
    if (!report->imports_reflex)
        buffer_format(&ruling->detail, "\nwarning: the suite never imports the reflex");
}

void stage_tests(const facts_t *facts, ruling_t *ruling)
{
    const task_t *suite = tasks_find(&facts->tasks, PURPOSE_SUITE);
    if (!suite) {
        ruling_order(ruling, (order_t){PURPOSE_SUITE,
                                       promotion_job_with_tests(facts->promotion, KIND_TEST)});
        return;
    }
    const suite_report_t *report = ruling_require_report(ruling, suite, "the suite");
    if (!report)
        return;
    ruling->evidence = evidence_of(suite, &report->tests);
    if (report->why_not_passed)
        fail(facts->promotion, report, ruling);
    else
        pass(report, ruling);
}
