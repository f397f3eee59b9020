#include "broker/edge/throttle.h"

#include "unit.h"

TEST(test_a_burst_and_then_the_rate)
{
    static const struct {
        const char *name, *token;
        int64_t at_ms, wait_ms;
    } rows[] = {
        {"the first", "a", 0, 0},
        {"the second", "a", 0, 0},
        {"the third", "a", 0, 0},
        {"at the limit", "a", 0, 0},
        {"past it", "a", 0, 250},
        {"another token", "b", 0, 0},
        {"a refusal costs nothing", "a", 249, 1},
        {"after the wait", "a", 250, 0},
        {"only one", "a", 250, 250},
    };
    CLEANUP(throttle_destroy) throttle_t *throttle = throttle_new(4);
    for (EACH_ROW(row, rows))
        expect_int(row->name, throttle_take(throttle, bytes_of(row->token), row->at_ms * 1000),
                   row->wait_ms);
}

TEST(test_rest_is_not_banked_and_the_idle_are_forgotten)
{
    CLEANUP(throttle_destroy) throttle_t *throttle = throttle_new(4);
    for (int i = 0; i < 100; i++)
        throttle_take(throttle, bytes_of(round_name(i)), 0);
    int taken = 0;
    while (throttle_take(throttle, bytes_of(round_name(0)), 60000000) == 0)
        taken++;
    assert_int_equal(taken, 4);
    assert_int_equal(throttle_size(throttle), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_burst_and_then_the_rate),
        cmocka_unit_test(test_rest_is_not_banked_and_the_idle_are_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
