#include "rules/service/trend.h"

#include "unit.h"

TEST(test_growth)
{
    static const struct {
        const char *name;
        size_t count;
        int64_t start_mb, each_mb, period, step_mb;
        bool is_growing;
    } rows[] = {
        {"flat", 20, 50, 0, 20, 0, false},
        {"steady", 20, 50, 1, 20, 0, true},
        {"too early to tell", 19, 50, 1, 20, 0, false},
        {"little beside its size", 20, 500, 1, 20, 0, false},
        {"a sawtooth", 20, 50, 30, 4, 0, false},
        {"one step", 20, 50, 0, 20, 100, false},
    };
    for (EACH_ROW(row, rows)) {
        sample_t samples[TREND_SAMPLES];
        for (int64_t i = 0; i < TREND_SAMPLES; i++)
            samples[i] = (sample_t){
                .memory_bytes =
                    (row->start_mb + i % row->period * row->each_mb + i / 10 * row->step_mb) * MIB};
        expect_int(row->name, trend_of(samples, row->count).is_growing, row->is_growing);
    }
}

TEST(test_change_and_storm)
{
    sample_t samples[] = {{40, 1, 1, 2, 9}, {25, 5, 2, 6, 8}, {10, 9, 3, 7, 7}};
    trend_t trend = trend_of(samples, 3);
    assert_memory_equal(&trend.change, (&(sample_t){30, 8, 2, 5, -2}), sizeof(sample_t));
    assert_true(trend.is_storm);
    assert_false(trend_of(samples, 2).is_storm || trend_of(NULL, 0).is_storm);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_growth),
        cmocka_unit_test(test_change_and_storm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
