#include "rules/flow/check.h"

#include "unit.h"

#define CHECKS 4

/* A letter for each check: its verdict's initial, in capitals if it is waived, or "." for none. */
static void read_verdicts(const char *letters, stored_verdict_t *verdicts)
{
    for (size_t place = 0; place < CHECKS; place++)
        for (verdict_t verdict = VERDICT_NONE + 1; verdict < VERDICT_COUNT; verdict++)
            if ((letters[place] | ' ') == verdict_name(verdict)[0])
                verdicts[place] = (stored_verdict_t){verdict, letters[place] < 'a'};
}

TEST(test_what_is_asked_next_and_what_it_adds_up_to)
{
    static const check_t plain[CHECKS] = {{"a"}, {"b"}, {"c"}, {"d", .even_after_failure = true}};
    static const check_t approved[CHECKS] = {{"a"}, {"b"}, {"c"}, {"d", .is_approval = true}};
    static const check_t shared[CHECKS] = {{"a"}, {"b"}, {"c", .shares_job_of = "b"}, {"d"}};
    static const struct {
        const check_t *checks;
        const char *verdicts;
        size_t next;
        flow_state_t state; /* It counts only when no check is next. */
        bool is_denied;
    } rows[] = {
        {plain, "....", 0},
        {plain, "pw..", 2},
        {plain, "p.pp", 1},
        {plain, "pf..", 3},
        {plain, "pF..", 2},
        {plain, "pf.w", CHECKS, FLOW_FAILED},
        {plain, "pspp", CHECKS, FLOW_PASSED},
        {plain, "pwpp", CHECKS, FLOW_AWAITING_APPROVAL},
        {plain, "pWpW", CHECKS, FLOW_PASSED},
        {plain, "pFpW", CHECKS, FLOW_PASSED},
        {plain, "pFwW", CHECKS, FLOW_AWAITING_APPROVAL},
        {plain, "pFfW", CHECKS, FLOW_FAILED},
        {plain, "pw.p", CHECKS, FLOW_FAILED, .is_denied = true},
        {shared, "pf..", 2},
        {shared, "pfp.", CHECKS, FLOW_FAILED},
        {shared, "f...", CHECKS, FLOW_FAILED},
        {approved, "pf..", CHECKS, FLOW_FAILED},
        {approved, "p.w.", 3, .is_denied = true},
        {approved, "pppw", CHECKS, FLOW_AWAITING_APPROVAL},
        {approved, "pwps", CHECKS, FLOW_PASSED},
    };
    for (EACH_ROW(row, rows)) {
        stored_verdict_t verdicts[CHECKS] = {0};
        read_verdicts(row->verdicts, verdicts);
        facts_t facts = {.verdicts = verdicts, {row->is_denied ? DECISION_DENIED : DECISION_NONE}};
        checklist_t checklist = {row->checks, CHECKS};
        expect_int(row->verdicts, checklist_next(&checklist, &facts), row->next);
        if (row->next == CHECKS)
            expect_int(row->verdicts, checklist_conclude(&checklist, &facts), row->state);
    }
}

TEST(test_which_check_starts_with_another)
{
    static const check_t plain[CHECKS] = {{"a", .holds_later_checks = true},
                                          {"b", .even_when_held = true},
                                          {"c"},
                                          {"d", .starts_with = "b"}};
    static const check_t held_between[CHECKS] = {
        {"a"}, {"b"}, {"c", .holds_later_checks = true}, {"d", .starts_with = "b"}};
    static const struct {
        const char *name;
        const check_t *checks;
        const char *verdicts;
        size_t leader;
        bool starts;
        const char *has_ordered;
    } rows[] = {
        {"with its leader", plain, "p...", 1, true},
        {"with its leader's later jobs", plain, "p...", 1, true, "b"},
        {"only once", plain, "p...", 1, false, "d"},
        {"with no other", plain, "pp..", 2, false},
        {"not after its verdict", plain, "p..s", 1, false},
        {"not while it is held", plain, "w...", 1, false},
        {"once a person has let it go", plain, "W...", 1, true},
        {"not after a failure", plain, "p.f.", 1, false},
        {"not before a check that may hold it", held_between, "p...", 1, false},
    };
    for (EACH_ROW(row, rows)) {
        stored_verdict_t verdicts[CHECKS] = {0};
        read_verdicts(row->verdicts, verdicts);
        task_t task = {.check = bytes_of(row->has_ordered)};
        facts_t facts = {{&task, 1}, verdicts};
        checklist_t checklist = {row->checks, CHECKS};
        expect_int(row->name, checklist_starts_with(&checklist, 3, row->leader, &facts),
                   row->starts);
    }
}

TEST(test_reasons_keep_the_gravest_verdict_and_are_bounded)
{
    CLEANUP(ruling_free) ruling_t ruling = {0};
    ruling_add_reason(&ruling, VERDICT_WAITING, "one");
    ruling_add_reason(&ruling, VERDICT_WAITING, "two");
    expect_bytes("a line each", buffer_bytes(&ruling.detail), BYTES("one\ntwo"));
    for (int i = 0; i < 100; i++)
        ruling_add_reason(&ruling, i == 50 ? VERDICT_FAILED : VERDICT_WAITING, "more");
    assert_int_equal(ruling.verdict, VERDICT_FAILED);
    assert_int_equal(json_array_size(ruling.reasons), 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_is_asked_next_and_what_it_adds_up_to),
        cmocka_unit_test(test_which_check_starts_with_another),
        cmocka_unit_test(test_reasons_keep_the_gravest_verdict_and_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
