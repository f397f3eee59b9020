#include "rules/bot/limits.h"

#include <math.h>

#include "rules/bot/health.h"
#include "unit.h"

static breaches_t check_one(const char *key, double limit, measure_t measure, double before,
                            double after)
{
    json_auto_t *terms = json_pack("{s:f}", key, limit);
    double delta[MEASURE_COUNT] = {NAN, NAN, NAN, NAN};
    delta[measure] = limits_delta(before, after);
    return limits_check(terms, delta);
}

TEST(test_every_comparison_below_at_and_above_its_limit)
{
    static const struct {
        const char *key;
        measure_t measure;
        double limit, before, after[3];
        bool breaches[3];
    } rows[] = {
        {"roi_drop", MEASURE_ROI, -0.1, 1.0, {0.8999999, 0.9, 0.9000001}, {true, true, false}},
        {"roi_drop",
         MEASURE_ROI,
         -0.1,
         1000000.1,
         {999999.99, 1000000, 1000000.01},
         {true, true, false}},
        {"roi_drop", MEASURE_ROI, -1e-9, 3e-9, {1.9e-9, 2e-9, 2.1e-9}, {true, true, false}},
        {"roi_drop", MEASURE_ROI, 0, 0.3, {0.29, 0.1 + 0.2, 0.31}, {true, true, false}},
        {"error_increase", MEASURE_ERRORS, 1, 0, {0, 1, 2}, {false, true, true}},
        {"error_increase", MEASURE_ERRORS, 0.2, 0.1, {0.29, 0.3, 0.31}, {false, true, true}},
        {"test_failure_increase", MEASURE_TEST_FAILURES, 0, 3, {2, 3, 4}, {false, false, true}},
        {"test_failure_increase",
         MEASURE_TEST_FAILURES,
         0.1,
         0.7,
         {0.79, 0.8, 0.81},
         {false, false, true}},
        {LIMIT_ROI_REGRESSION, MEASURE_ROI, -0.05, 0.35, {0.29, 0.3, 0.31}, {true, true, false}},
        {LIMIT_ENTROPY_REGRESSION,
         MEASURE_ENTROPY,
         -0.2,
         4.6,
         {4.39, 4.4, 4.41},
         {true, true, false}},
    };
    for (EACH_ROW(row, rows)) {
        for (size_t i = 0; i < ARRAY_LEN(row->after); i++)
            expect_int(
                row->key,
                check_one(row->key, row->limit, row->measure, row->before, row->after[i]).count,
                row->breaches[i]);
        expect_int(row->key, check_one(row->key, row->limit, row->measure, row->before, NAN).count,
                   0);
    }
}

TEST(test_a_delta_is_as_on_paper)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        int64_t before = (int64_t)random_below(&seed, 2000000000) - 1000000000,
                change = (int64_t)random_below(&seed, 20001) - 10000;
        double scale = pow(10, (double)random_below(&seed, 7));
        expect(round_name(round),
               limits_delta((double)before / scale, (double)(before + change) / scale) ==
                   (double)change / scale);
    }
}

TEST(test_health_reading_by_reading)
{
    static const struct {
        const char *name;
        double reading[MEASURE_COUNT], roi_baseline;
        size_t breaches;
        bool is_news;
    } rows[] = {
        {"the first begins the baseline", {1, 4, NAN}, 1, 0, false},
        {"at the limit", {0.9, 4, NAN}, 0.99, 1, true},
        {"at the limit of the moved baseline", {0.89, NAN, NAN}, 0.98, 1, false},
        {"another measure clears nothing", {NAN, 4, 50}, 0.98, 1, false},
        {"a second breach", {NAN, 5, NAN}, 0.98, 2, true},
        {"just inside", {0.881, 5, 50}, 0.9701, 0, false},
    };
    json_auto_t *thresholds = json_pack("{s:f, s:f, s:f}", "roi_drop", -0.1, "error_increase", 1.0,
                                        "test_failure_increase", 0.0);
    json_auto_t *health = NULL;
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t news = {0};
        json_auto_t *before = health;
        health = health_next(before, thresholds, row->reading, &news);
        expect(row->name, fabs(figure_in(json_object_get(health, "baseline"), "roi") -
                               row->roi_baseline) < 1e-12);
        expect_int(row->name, json_array_size(json_object_get(health, "breaches")), row->breaches);
        expect_int(row->name, news.size > 0, row->is_news);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_comparison_below_at_and_above_its_limit),
        cmocka_unit_test(test_a_delta_is_as_on_paper),
        cmocka_unit_test(test_health_reading_by_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
