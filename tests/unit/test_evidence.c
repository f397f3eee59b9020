#include "reports.h"
#include "rules/evidence/order.h"
#include "rules/evidence/verdict.h"

static json_t *terms_at(scrutiny_t scrutiny)
{
    return json_pack("{s:s, s:f, s:f, s:f, s:n}", "scrutiny", scrutiny_name(scrutiny),
                     "coverage_min", 0.5, "mutation_min", 0.5, "slowdown_max", 3.0,
                     "evidence_budget_s");
}

/* Returns a report of one section. `changes` is JSON text, whose keys replace the section's. */
static json_t *report_with(evidence_check_t check, bool has_finding, const char *changes)
{
    json_t *section = json_pack(
        "{s:s, s:n, s:n, s:n, s:n, s:[], s:{}, s:[o*]}", "summary", "the summary", "skipped",
        "doubt", "failure", "share", "not_checked", "evidence", "findings",
        has_finding ? json_pack("{s:s, s:i, s:s, s:s, s:{}, s:n}", "path", "a.py", "line", 7,
                                "message", "it is odd", "advice", "Mend it.", "witness", "test")
                    : NULL);
    assert_int_equal(json_object_update_new(section, json_loads(changes, JSON_ALLOW_NUL, NULL)), 0);
    return json_pack("{s:{s:o}}", "sections", evidence_rules[check].name, section);
}

/* Takes over `report`, which is NULL for a job that ran out of time. */
static ruling_t judge(evidence_check_t check, const json_t *terms, json_t *report)
{
    const evidence_rule_t *rule = &evidence_rules[check];
    ruling_t ruling = {0};
    task_t task = {.job_id = 9,
                   .purpose = bytes_of(evidence_rule_purpose(rule)),
                   .outcome = report ? OUTCOME_OK : OUTCOME_TIMEOUT,
                   .report = report ? report_of(&ruling.arena, KIND_EVIDENCE, report) : NULL};
    assert_true(evidence_verdict_give(rule, terms, &(tasks_t){&task, 1}, &ruling));
    return ruling;
}

TEST(test_the_verdict_at_each_scrutiny)
{
    static const struct {
        evidence_check_t check;
        bool has_finding;
        const char *changes;
        const char *verdicts; /* The initial of the verdict at tests, standard and strict. */
        double coverage_min;
    } rows[] = {
        {EVIDENCE_static, false, "{}", "ppp"},
        {EVIDENCE_static, true, "{}", "fff"},
        {EVIDENCE_static, true, "{\"skipped\": \"no parser\"}", "fff"},
        {EVIDENCE_static, false, "{\"failure\": \"it broke\"}", "www"},
        {EVIDENCE_coverage, true, "{\"share\": 0}", "swf"},
        {EVIDENCE_coverage, true, "{\"share\": 0.499}", "swf"},
        {EVIDENCE_coverage, false, "{\"share\": 0.499}", "swf"},
        {EVIDENCE_coverage, true, "{\"share\": 0.5}", "spf"},
        {EVIDENCE_coverage, true, "{\"share\": 0.799}", "spf"},
        {EVIDENCE_coverage, true, "{\"share\": 0.8}", "spp"},
        {EVIDENCE_coverage, true, "{\"share\": 0.3}", "spf", .coverage_min = 0.1},
        {EVIDENCE_coverage, true, "{\"share\": 0.85}", "sww", .coverage_min = 0.9},
        {EVIDENCE_coverage, false, "{}", "spp"},
        {EVIDENCE_coverage, false, "{\"skipped\": \"no report\"}", "sss"},
        {EVIDENCE_coverage, false, "{\"skipped\": \"unknown\", \"doubt\": \"unknown\"}", "ssw"},
        {EVIDENCE_coverage, true, "{\"share\": 0.9, \"doubt\": \"unknown\"}", "sww"},
        {EVIDENCE_static, false, "{\"doubt\": \"no such module\"}", "pww"},
        {EVIDENCE_behaviour, false, "{\"doubt\": \"no time\"}", "sww"},
        {EVIDENCE_behaviour, false, "{\"skipped\": \"no call\", \"doubt\": \"no old\"}", "sww"},
        {EVIDENCE_special_cases, false, "{}", "spp"},
        {EVIDENCE_special_cases, true, "{}", "swf"},
        {EVIDENCE_behaviour, true, "{}", "sww"},
        {EVIDENCE_behaviour, false, "{\"not_checked\": [\"f: no time\"]}", "spp"},
        {EVIDENCE_speed, true, "{}", "swf"},
        {EVIDENCE_speed, false, "{\"failure\": \"it broke\"}", "sww"},
        {EVIDENCE_mutation, true, "{\"share\": 0.49}", "ssf"},
        {EVIDENCE_mutation, true, "{\"share\": 0.5}", "ssp"},
    };
    for (EACH_ROW(row, rows)) {
        for (scrutiny_t scrutiny = 0; scrutiny < SCRUTINY_COUNT; scrutiny++) {
            const char *name = round_name((int)(row - rows));
            json_auto_t *terms = terms_at(scrutiny);
            if (row->coverage_min > 0)
                json_object_set_new(terms, "coverage_min", json_real(row->coverage_min));
            CLEANUP(ruling_free)
            ruling_t ruling =
                judge(row->check, terms, report_with(row->check, row->has_finding, row->changes));
            expect(name, verdict_name(ruling.verdict)[0] == row->verdicts[scrutiny]);
            bool stops = ruling.verdict >= VERDICT_WAITING;
            expect_int(name, json_array_size(ruling.reasons), stops);
            expect_int(name, json_array_size(json_object_get(ruling.evidence, "findings")),
                       stops && row->has_finding);
        }
    }
}

TEST(test_what_a_verdict_says)
{
    json_auto_t *terms = terms_at(SCRUTINY_STRICT);
    const struct {
        evidence_check_t check;
        json_t *report;
        const char *detail;
    } rows[] = {
        {EVIDENCE_speed, report_with(EVIDENCE_speed, true, "{\"not_checked\": [\"g: no seed\"]}"),
         "a.py:7: it is odd\nthe summary\nnot checked: g: no seed"},
        {EVIDENCE_coverage, report_with(EVIDENCE_coverage, true, "{\"share\": 0.7999}"),
         "coverage is 79%, and must be at least 80%: the summary"},
        {EVIDENCE_speed, NULL, "the check speed did not finish (job 9): timeout"},
        {EVIDENCE_speed, json_pack("{s:s}", "unusable", "no build"),
         "the check speed did not finish (job 9): no build"},
        {EVIDENCE_speed, report_with(EVIDENCE_behaviour, false, "{}"),
         "the check speed did not finish (job 9): its report leaves the check out"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(ruling_free) ruling_t ruling = judge(row->check, terms, row->report);
        expect_bytes(row->detail, buffer_bytes(&ruling.detail), bytes_of(row->detail));
        expect(row->detail, ruling.verdict >= VERDICT_WAITING);
    }
}

TEST(test_a_report_that_could_not_be_stored_or_believed_has_a_flaw)
{
    static const char *const rows[] = {
        "{\"share\": 1.5}",
        "{\"share\": \"all\"}",
        "{\"summary\": null}",
        "{\"findings\": [{\"path\": \"a.py\"}]}",
        "{\"not_checked\": [1]}",
        "{\"evidence\": []}",
        "{\"evidence\": {\"missed\": [\"\\u0000\"]}}",
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        json_auto_t *report = report_with(EVIDENCE_coverage, true, *row);
        const char *flaw = NULL;
        expect(*row, !report_decode(KIND_EVIDENCE, arena_json_text(&arena, report), &arena, &flaw));
        expect(*row, flaw);
    }
}

TEST(test_what_a_job_is_asked_and_how_long_it_may_take)
{
    static const struct {
        evidence_check_t check;
        scrutiny_t scrutiny;
        double suite_s, given_s, limit_max_s;
        const char *checks;
        double budget_s, limit_s;
        bool skips_coverage;
    } rows[] = {
        {EVIDENCE_static, SCRUTINY_TESTS, 1, 0.5, 3600, "[\"static\"]", 60, 152},
        {EVIDENCE_coverage, SCRUTINY_STANDARD, 0.5, 0, 3600,
         "[\"coverage\",\"special_cases\",\"behaviour\",\"speed\"]", 2, 35},
        {EVIDENCE_behaviour, SCRUTINY_STRICT, 5, 0, 3600,
         "[\"special_cases\",\"behaviour\",\"speed\",\"mutation\"]", 5, 50, true},
        {EVIDENCE_coverage, SCRUTINY_STANDARD, 100, 0, 3600, NULL, 60, 350},
        {EVIDENCE_coverage, SCRUTINY_STANDARD, 1, 300, 3600, NULL, 300, 632},
        {EVIDENCE_coverage, SCRUTINY_STANDARD, 1, 300, 20, NULL, 10, 20},
    };
    for (EACH_ROW(row, rows)) {
        const char *name = round_name((int)(row - rows));
        CLEANUP(arena_free) arena_t arena = {0};
        json_auto_t *terms = terms_at(row->scrutiny);
        if (row->given_s > 0)
            json_object_set_new(terms, "evidence_budget_s", json_real(row->given_s));
        evidence_order_t order = {terms,
                                  1000 * row->suite_s,
                                  (int64_t)(1000 * row->limit_max_s),
                                  {[EVIDENCE_coverage] = row->skips_coverage}};
        json_auto_t *inputs = evidence_order_inputs(&order, &evidence_rules[row->check]);
        if (row->checks)
            expect_bytes(name, arena_json_text(&arena, json_object_get(inputs, "checks")),
                         bytes_of(row->checks));
        expect(name, json_real_value(json_object_get(inputs, "budget_s")) == row->budget_s);
        expect_int(name, evidence_order_timeout_ms(&order, &evidence_rules[row->check]),
                   1000 * row->limit_s);
    }
}

TEST(test_a_request_can_only_raise_the_scrutiny)
{
    static const struct {
        const char *asked;
        int result;
        scrutiny_t in_force;
    } rows[] = {
        {NULL, 0, SCRUTINY_STANDARD},         {"tests", 1, SCRUTINY_STANDARD},
        {"standard", 0, SCRUTINY_STANDARD},   {"Strict", 0, SCRUTINY_STRICT},
        {"stri", -EINVAL, SCRUTINY_STANDARD}, {"", -EINVAL, SCRUTINY_STANDARD},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        json_auto_t *terms = terms_at(SCRUTINY_STANDARD);
        const char *name = round_name((int)(row - rows));
        expect_int(name, scrutiny_raise(terms, bytes_of(row->asked), &fault), row->result);
        expect_int(name, scrutiny_of(terms), row->in_force);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_verdict_at_each_scrutiny),
        cmocka_unit_test(test_what_a_verdict_says),
        cmocka_unit_test(test_a_report_that_could_not_be_stored_or_believed_has_a_flaw),
        cmocka_unit_test(test_what_a_job_is_asked_and_how_long_it_may_take),
        cmocka_unit_test(test_a_request_can_only_raise_the_scrutiny),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
