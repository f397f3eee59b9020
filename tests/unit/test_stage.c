/* The stages of a promotion, each given finished tasks. */
#include "reports.h"
#include "rules/promotion/facts.h"
#include "rules/promotion/reports.h"

static task_t task_of(const char *purpose, outcome_t outcome, double wall_ms, int64_t memory_mb)
{
    return (task_t){.purpose = bytes_of(purpose),
                    .outcome = outcome,
                    .wall_ms = wall_ms,
                    .memory_bytes = memory_mb * MIB};
}

static const promotion_facts_t usual = {
    .timeout_ms = 30000, .memory_mb = 200, .serving = RAW("1.0.0")};

static facts_t facts_of(task_t *tasks, size_t count)
{
    return (facts_t){{tasks, count}, .promotion = &usual};
}

/* The stage is taken to have ordered all the tasks. */
static verdict_t verdict_of(stage_t stage, const facts_t *facts)
{
    ITEMS_EACH (task, facts->tasks)
        task->check = bytes_of(promotion_checklist.checks[stage].name);
    CLEANUP(ruling_free) ruling_t ruling = {0};
    checklist_ask(&promotion_checklist, stage, facts, &ruling);
    return ruling.verdict;
}

TEST(test_edge_cases_by_outcome)
{
    static const struct {
        outcome_t outcome;
        verdict_t example, derived, huge;
    } rows[] = {
        {OUTCOME_OK, VERDICT_PASSED, VERDICT_PASSED, VERDICT_PASSED},
        {OUTCOME_ERROR, VERDICT_FAILED, VERDICT_PASSED, VERDICT_PASSED},
        {OUTCOME_REJECTED, VERDICT_FAILED, VERDICT_PASSED, VERDICT_PASSED},
        {OUTCOME_TIMEOUT, VERDICT_FAILED, VERDICT_FAILED, VERDICT_PASSED},
        {OUTCOME_MEMORY, VERDICT_FAILED, VERDICT_FAILED, VERDICT_PASSED},
        {OUTCOME_CRASHED, VERDICT_FAILED, VERDICT_FAILED, VERDICT_FAILED},
        {OUTCOME_VIOLATION, VERDICT_FAILED, VERDICT_FAILED, VERDICT_FAILED},
        {OUTCOME_REFUSED, VERDICT_FAILED, VERDICT_FAILED, VERDICT_FAILED},
    };
    const plan_report_t *plan = &(plan_report_t){0};
    for (EACH_ROW(row, rows)) {
        const char *purposes[] = {"example", "derived", "huge"};
        const verdict_t wanted[] = {row->example, row->derived, row->huge};
        for (size_t i = 0; i < ARRAY_LEN(purposes); i++) {
            task_t tasks[] = {task_of("plan", OUTCOME_OK, 1, 1),
                              task_of("earlier", OUTCOME_OK, 1, 1),
                              task_of(purposes[i], row->outcome, 1, 1)};
            tasks[0].report = plan;
            facts_t facts = facts_of(tasks, ARRAY_LEN(tasks));
            expect_int(outcome_name(row->outcome), verdict_of(STAGE_edge_cases, &facts), wanted[i]);
        }
    }
}

TEST(test_an_input_that_needs_a_withheld_host_proves_nothing)
{
    static const struct {
        const char *name, *purpose;
        outcome_t outcome;
        const char *difference;
        verdict_t verdict;
    } rows[] = {
        {"a refused example", "example", OUTCOME_REFUSED, NULL, VERDICT_WAITING},
        {"an example with another answer", "example", OUTCOME_OK, "differs", VERDICT_WAITING},
        {"an example that holds anyway", "example", OUTCOME_OK, NULL, VERDICT_PASSED},
        {"a derived input", "derived", OUTCOME_REFUSED, NULL, VERDICT_PASSED},
        {"a blocked act besides", "derived", OUTCOME_VIOLATION, NULL, VERDICT_FAILED},
    };
    const plan_report_t *plan = &(plan_report_t){0};
    for (EACH_ROW(row, rows)) {
        task_t tasks[] = {task_of("plan", OUTCOME_OK, 1, 1), task_of("earlier", OUTCOME_OK, 1, 1),
                          task_of(row->purpose, row->outcome, 1, 1)};
        tasks[0].report = plan;
        tasks[2].difference = row->difference;
        tasks[2].warnings = tasks[2].error_message = bytes_of(WARNING_HOST_WITHHELD "a.test");
        tasks[2].error_type = bytes_of(row->outcome == OUTCOME_REFUSED ? ERROR_NOT_GRANTED : NULL);
        facts_t facts = facts_of(tasks, ARRAY_LEN(tasks));
        expect_int(row->name, verdict_of(STAGE_edge_cases, &facts), row->verdict);
    }
}

TEST(test_what_accepts_no_input_waits)
{
    static const outcome_t outcomes[] = {OUTCOME_ERROR, OUTCOME_REJECTED, OUTCOME_TIMEOUT};
    const plan_report_t *plan = &(plan_report_t){0};
    for (EACH_ROW(outcome, outcomes)) {
        task_t tasks[] = {task_of("plan", OUTCOME_OK, 1, 1), task_of("huge", *outcome, 1, 1)};
        tasks[0].report = plan;
        facts_t facts = facts_of(tasks, ARRAY_LEN(tasks));
        expect_int(outcome_name(*outcome), verdict_of(STAGE_edge_cases, &facts), VERDICT_WAITING);
    }
}

TEST(test_an_interrupted_job_is_retried_or_ends_the_promotion)
{
    static const struct {
        const char *name;
        outcome_t first, second;
        int64_t first_retries;
        bool is_interrupted, is_retried;
    } rows[] = {
        {"the code's own faults", OUTCOME_CRASHED, OUTCOME_TIMEOUT, 0, false, false},
        {"lost once", OUTCOME_LOST, OUTCOME_OK, 0, true, true},
        {"lost twice", OUTCOME_LOST, OUTCOME_LOST, 1, true, false},
        {"cancelled", OUTCOME_OK, OUTCOME_CANCELLED, 0, true, false},
        {"lost and cancelled", OUTCOME_LOST, OUTCOME_CANCELLED, 0, true, false},
    };
    for (EACH_ROW(row, rows)) {
        task_t tasks[] = {task_of("derived", row->first, 1, 1),
                          task_of("baseline", row->second, 1, 1)};
        tasks[0].retries = row->first_retries;
        facts_t facts = facts_of(tasks, ARRAY_LEN(tasks));
        const task_t *found = tasks_find_interrupted(&facts.tasks, 1);
        expect_int(row->name, found != NULL, row->is_interrupted);
        expect_int(row->name, found && task_may_be_retried(found, 1), row->is_retried);
    }
}

TEST(test_the_short_limit_follows_the_examples)
{
    static const struct {
        const char *name;
        double example_ms;
        int64_t limit_ms;
    } rows[] = {
        {"the floor", 2, 1000}, {"ten times", 400, 4000}, {"the reflex's own", 9000, 30000}};
    const plan_report_t *plan = &(plan_report_t){.derived = {&(planned_input_t){"one"}, 1}};
    for (EACH_ROW(row, rows)) {
        task_t tasks[] = {task_of("plan", OUTCOME_OK, 1, 1),
                          task_of("example", OUTCOME_OK, row->example_ms, 1)};
        tasks[0].report = plan;
        facts_t facts = facts_of(tasks, 2);
        CLEANUP(ruling_free) ruling_t ruling = {0};
        stage_edge_cases(&facts, &ruling);
        expect_int(row->name,
                   ruling.orders.count ? ruling.orders.items[0].job.limits.timeout_ms : -1,
                   row->limit_ms);
    }
}

TEST(test_resources_margins)
{
    static const struct {
        const char *name;
        double ms[3];
        int64_t mb;
        double verified_ms;
        int64_t verified_mb;
        verdict_t verdict;
    } rows[] = {
        {"a noisy host", {900, 10, 700}, 10, 10, 10, VERDICT_PASSED},
        {"time at the margin", {45, 45, 45}, 10, 10, 10, VERDICT_PASSED},
        {"time past it", {46, 46, 46}, 10, 10, 10, VERDICT_FAILED},
        {"memory at the margin", {1, 1, 1}, 52, 10, 10, VERDICT_PASSED},
        {"memory past it", {1, 1, 1}, 53, 10, 10, VERDICT_FAILED},
        {"90% of the time limit", {27000, 27000, 27000}, 10, 27000, 10, VERDICT_PASSED},
        {"more", {27001, 27001, 27001}, 10, 27000, 10, VERDICT_FAILED},
        {"90% of the memory limit", {1, 1, 1}, 180, 1, 180, VERDICT_PASSED},
        {"more memory", {1, 1, 1}, 181, 1, 180, VERDICT_FAILED},
    };
    for (EACH_ROW(row, rows)) {
        task_t tasks[] = {
            task_of("example", OUTCOME_OK, 1, 1),
            task_of("repeat", OUTCOME_OK, row->ms[0], row->mb),
            task_of("repeat", OUTCOME_OK, row->ms[1], row->mb),
            task_of("repeat", OUTCOME_OK, row->ms[2], row->mb),
            task_of("baseline", OUTCOME_OK, row->verified_ms, row->verified_mb),
        };
        facts_t facts = facts_of(tasks, ARRAY_LEN(tasks));
        expect_int(row->name, verdict_of(STAGE_resources, &facts), row->verdict);
    }
}

TEST(test_resources_when_a_repeat_or_the_yardstick_fails)
{
    task_t tasks[] = {task_of("example", OUTCOME_OK, 1, 1), task_of("repeat", OUTCOME_OK, 500, 1),
                      task_of("baseline", OUTCOME_REFUSED, 0, 0)};
    facts_t facts = facts_of(tasks, ARRAY_LEN(tasks));
    assert_int_equal(verdict_of(STAGE_resources, &facts), VERDICT_PASSED);
    tasks[1].outcome = OUTCOME_ERROR;
    assert_int_equal(verdict_of(STAGE_resources, &facts), VERDICT_FAILED);
}

TEST(test_security_levels)
{
    static const char *const severities[] = {"low", "medium", "high"};
    static const char *const levels[] = {NULL, "ppw", "ppf", "pwf", "wff", "fff"};
    for (int level = 1; level <= 5; level++) {
        for (size_t i = 0; i < ARRAY_LEN(severities); i++) {
            CLEANUP(arena_free) arena_t arena = {0};
            json_t *report = json_pack("{s:s, s:[{s:s, s:i, s:s, s:s, s:s}]}", "bandit", "1",
                                       "findings", "file", "a.py", "line", 1, "rule", "r",
                                       "message", "m", "severity", severities[i]);
            task_t scan = task_of("scan", OUTCOME_OK, 1, 1);
            scan.report = report_of(&arena, KIND_SCAN, report);
            facts_t facts = facts_of(&scan, 1);
            facts.promotion = &(promotion_facts_t){.security_level = level};
            expect(severities[i],
                   verdict_name(verdict_of(STAGE_security, &facts))[0] == levels[level][i]);
        }
    }
}

TEST(test_no_report_is_no_pass)
{
    task_t tasks[] = {task_of("suite", OUTCOME_OK, 1, 1), task_of("plan", OUTCOME_ERROR, 1, 1),
                      task_of("scan", OUTCOME_TIMEOUT, 1, 1)};
    facts_t facts = facts_of(tasks, ARRAY_LEN(tasks));
    assert_int_equal(verdict_of(STAGE_tests, &facts), VERDICT_FAILED);
    assert_int_equal(verdict_of(STAGE_edge_cases, &facts), VERDICT_FAILED);
    assert_int_equal(verdict_of(STAGE_security, &facts), VERDICT_FAILED);
}

TEST(test_who_needs_approval)
{
    static const struct {
        const char *name;
        verdict_t verdict;
        promotion_facts_t version;
        decision_t decision;
        stored_verdict_t security;
    } rows[] = {
        {"ordinary", VERDICT_SKIPPED},
        {"dangerous", VERDICT_WAITING, {.dangerous = true}},
        {"auto-generated", VERDICT_WAITING, {.auto_generated = true}},
        {"a bot's request", VERDICT_WAITING, {.requested_by_bot = true}},
        {"admin-only", VERDICT_WAITING, {.admin_only = true}},
        {"the network", VERDICT_WAITING, {.wants_network = true}},
        {"a new secret", VERDICT_WAITING, {.asked = {RAW("secret:A")}}},
        {"findings", VERDICT_WAITING, .security = {VERDICT_WAITING}},
        {"approved", VERDICT_PASSED, {.dangerous = true}, {DECISION_APPROVED}},
        {"denied", VERDICT_FAILED, {.dangerous = true}, {DECISION_DENIED}},
        {"findings that were approved",
         VERDICT_PASSED,
         .decision = {DECISION_APPROVED},
         {VERDICT_WAITING, .is_waived = true}},
        {"findings since the approval",
         VERDICT_WAITING,
         .decision = {DECISION_APPROVED},
         {VERDICT_WAITING}},
    };
    for (EACH_ROW(row, rows)) {
        stored_verdict_t verdicts[STAGE_COUNT] = {[STAGE_security] = row->security};
        facts_t facts = {.verdicts = verdicts, row->decision, &row->version};
        expect_int(row->name, verdict_of(STAGE_approval, &facts), row->verdict);
    }
}

TEST(test_memory_by_error)
{
    static const struct {
        const char *type, *message;
        verdict_t verdict, with_mock_rows;
    } rows[] = {
        {"OperationalError", "table t has no column named c", VERDICT_FAILED, VERDICT_FAILED},
        {"RuntimeError", "cannot save: no such column: c", VERDICT_FAILED, VERDICT_FAILED},
        {"IntegrityError", "NOT NULL constraint failed: t.c", VERDICT_FAILED, VERDICT_FAILED},
        {"IntegrityError", "FOREIGN KEY constraint failed", VERDICT_PASSED, VERDICT_PASSED},
        {"OperationalError", "duplicate column name: c", VERDICT_WAITING, VERDICT_WAITING},
        {"OperationalError", "no such table: t", VERDICT_WAITING, VERDICT_WAITING},
        {"TypeError", "'NoneType' object is not subscriptable", VERDICT_WAITING, VERDICT_PASSED},
    };
    for (EACH_ROW(row, rows)) {
        task_t tasks[] = {task_of("schema", OUTCOME_OK, 1, 1), task_of("drift", OUTCOME_OK, 1, 1),
                          task_of("on_schema", OUTCOME_ERROR, 1, 1)};
        tasks[0].report = &(schema_report_t){1};
        tasks[1].report = &(strings_t){0};
        tasks[2].error_type = bytes_of(row->type);
        tasks[2].error_message = bytes_of(row->message);
        promotion_facts_t version = {.uses_memory = true};
        facts_t facts = {{tasks, ARRAY_LEN(tasks)}, .promotion = &version};
        expect_int(row->message, verdict_of(STAGE_memory, &facts), row->verdict);
        version.has_mock_memory = true;
        expect_int(row->message, verdict_of(STAGE_memory, &facts), row->with_mock_rows);
    }
}

TEST(test_memory_waits_if_the_schema_cannot_be_read)
{
    static const outcome_t outcomes[] = {OUTCOME_REFUSED, OUTCOME_TIMEOUT, OUTCOME_ERROR};
    for (EACH_ROW(outcome, outcomes)) {
        task_t schema = task_of("schema", *outcome, 1, 1);
        facts_t facts = {{&schema, 1}, .promotion = &(promotion_facts_t){.uses_memory = true}};
        expect_int(outcome_name(*outcome), verdict_of(STAGE_memory, &facts), VERDICT_WAITING);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_edge_cases_by_outcome),
        cmocka_unit_test(test_an_input_that_needs_a_withheld_host_proves_nothing),
        cmocka_unit_test(test_what_accepts_no_input_waits),
        cmocka_unit_test(test_an_interrupted_job_is_retried_or_ends_the_promotion),
        cmocka_unit_test(test_the_short_limit_follows_the_examples),
        cmocka_unit_test(test_resources_margins),
        cmocka_unit_test(test_resources_when_a_repeat_or_the_yardstick_fails),
        cmocka_unit_test(test_security_levels),
        cmocka_unit_test(test_memory_by_error),
        cmocka_unit_test(test_memory_waits_if_the_schema_cannot_be_read),
        cmocka_unit_test(test_no_report_is_no_pass),
        cmocka_unit_test(test_who_needs_approval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
