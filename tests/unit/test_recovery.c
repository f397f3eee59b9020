#include "rules/service/recovery.h"

#include "unit.h"

TEST(test_recovery)
{
    static const struct {
        const char *name;
        ended_start_t start;
        recovery_t wanted;
    } rows[] = {
        {"its supervisor gave up", {PARTING_FAILED, true, true}, {false}},
        {"a caller's start failed", {PARTING_FAILED}, {false}},
        {"a caller's start lost its worker", {PARTING_LOST}, {false}},
        {"a caller's start met a drain", {PARTING_LEFT}, {false}},
        {"a drain clears the setbacks", {PARTING_LEFT, true, true, 4}, {true}},
        {"a drain before it ran keeps them", {PARTING_LEFT, false, true, 4}, {true, false, 4}},
        {"a first crash", {PARTING_LOST, true}, {true, false, 1}},
        {"a second crash", {PARTING_LOST, true, true, 1}, {true, false, 2, 1000}},
        {"our start failed", {PARTING_FAILED, false, true, 3}, {true, false, 4, 4000}},
        {"too many failed starts", {PARTING_FAILED, false, true, 4}, {false, true, 5}},
        {"too many crashes",
         {PARTING_LOST, true, true, 4, RECOVERY_STEADY_MS - 1},
         {false, true, 5}},
        {"a steady start", {PARTING_LOST, true, true, 4, RECOVERY_STEADY_MS}, {true, false, 1}},
        {"an outage before it ran is not steady",
         {PARTING_LOST, false, true, 4, RECOVERY_STEADY_MS},
         {false, true, 5}},
    };
    for (EACH_ROW(row, rows)) {
        recovery_t got = recovery_decide(row->start);
        expect_int(row->name, got.starts_again, row->wanted.starts_again);
        expect_int(row->name, got.is_given_up, row->wanted.is_given_up);
        expect_int(row->name, got.setbacks, row->wanted.setbacks);
        expect_int(row->name, got.delay_ms, row->wanted.delay_ms);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_recovery)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
