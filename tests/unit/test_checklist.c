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
        cmocka_unit_test(test_reasons_keep_the_gravest_verdict_and_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
