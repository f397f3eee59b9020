#include "rules/trust.h"

#include "unit.h"

TEST(test_every_outcome_has_its_delta)
{
    static const struct {
        const char *name;
        int delta;
    } rows[] = {
        {"ok", 10},       {"error", -25},  {"timeout", -25}, {"memory", -25},  {"violation", -25},
        {"crashed", -25}, {"rejected", 0}, {"refused", 0},   {"cancelled", 0}, {"lost", 0},
    };
    assert_int_equal(ARRAY_LEN(rows), OUTCOME_COUNT - 1);
    for (EACH_ROW(row, rows)) {
        outcome_t outcome = outcome_parse(bytes_of(row->name));
        expect(row->name, outcome != OUTCOME_NONE);
        expect_int(row->name, trust_delta(outcome), row->delta);
    }
}

TEST(test_score_is_clamped)
{
    static const struct {
        const char *name;
        int before, delta, after;
    } rows[] = {
        {"a first success", 0, 10, 10},         {"a rating adds five", 40, TRUST_PERSON_DELTA, 45},
        {"just below the ceiling", 89, 10, 99}, {"at the ceiling", 90, 10, 100},
        {"past the ceiling", 91, 10, 100},      {"a failure at the ceiling", 100, -25, 75},
        {"just above the floor", 26, -25, 1},   {"at the floor", 25, -25, 0},
        {"past the floor", 24, -25, 0},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->name, trust_next(row->before, row->delta), row->after);
}

TEST(test_three_failures_in_a_row_quarantine)
{
    static const struct {
        const char *name, *runs;
        bool in_sandbox, quarantined;
    } rows[] = {
        {"two failures", "--", true, false},
        {"three failures", "---", true, true},
        {"four failures", "----", true, true},
        {"a success between", "--+--", true, false},
        {"three after a success", "-+---", true, true},
        {"a verified version", "----", false, false},
    };
    for (EACH_ROW(row, rows)) {
        int streak = 0;
        for (const char *run = row->runs; *run; run++)
            streak = trust_streak_next(streak, *run == '+' ? 10 : -25);
        expect_int(row->name, trust_streak_quarantines(streak, row->in_sandbox), row->quarantined);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_outcome_has_its_delta),
        cmocka_unit_test(test_score_is_clamped),
        cmocka_unit_test(test_three_failures_in_a_row_quarantine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
