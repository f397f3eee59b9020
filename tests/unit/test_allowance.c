#include "rules/allowance.h"

#include "unit.h"

static const settings_t settings = {.timeout_s = 30,
                                    .timeout_max_s = 3600,
                                    .memory_mb = 256,
                                    .memory_max_mb = 4096,
                                    .source_mb = 1,
                                    .inputs_mb = 8};

TEST(test_precedence)
{
    static const struct {
        const char *name;
        allowance_t requested, declared;
        bool is_suite;
        allowance_t want;
    } rows[] = {
        {"the defaults", {0}, {0}, false, {30000, 256}},
        {"the file lowers", {0}, {5000, 128}, false, {5000, 128}},
        {"the file raises", {0}, {60000, 512}, false, {60000, 512}},
        {"the submitter outranks the file", {1000, 64}, {5000, 128}, false, {1000, 64}},
        {"each limit by itself", {1000, 0}, {0, 128}, false, {1000, 128}},
        {"a suite is not lowered by the file", {0}, {5000, 128}, true, {30000, 256}},
        {"a suite is raised by the file", {0}, {60000, 512}, true, {60000, 512}},
        {"a suite is lowered by the submitter", {1000, 64}, {0}, true, {1000, 64}},
        {"below the ceilings", {3599999, 4095}, {0}, false, {3599999, 4095}},
        {"at the ceilings", {3600000, 4096}, {0}, false, {3600000, 4096}},
        {"an outranked excess", {1000, 64}, {INT64_MAX, INT64_MAX}, false, {1000, 64}},
    };
    for (EACH_ROW(row, rows)) {
        allowance_t got;
        fault_t fault;
        int r =
            allowance_decide(&settings, row->requested, row->declared, row->is_suite, &got, &fault);
        expect_int(row->name, r, 0);
        expect_int(row->name, got.timeout_ms, row->want.timeout_ms);
        expect_int(row->name, got.memory_mb, row->want.memory_mb);
    }
}

TEST(test_past_a_ceiling_names_its_setting)
{
    static const struct {
        const char *name;
        allowance_t requested, declared;
        const char *setting;
    } rows[] = {
        {"requested time", {3600001, 0}, {0}, "REFLEX_TIMEOUT_MAX_S"},
        {"declared time", {0}, {3600001, 0}, "REFLEX_TIMEOUT_MAX_S"},
        {"requested memory", {0, 4097}, {0}, "REFLEX_MEMORY_MAX_MB"},
        {"declared memory", {0}, {0, 4097}, "REFLEX_MEMORY_MAX_MB"},
    };
    for (EACH_ROW(row, rows)) {
        allowance_t got = {-1, -1};
        fault_t fault;
        int r = allowance_decide(&settings, row->requested, row->declared, false, &got, &fault);
        expect_int(row->name, r, -E2BIG);
        expect_mention(row->name, fault.message, row->setting);
        expect_int(row->name, got.timeout_ms, -1);
    }
}

TEST(test_sizes)
{
    static const struct {
        const char *name;
        int64_t source, inputs;
        const char *setting;
    } rows[] = {
        {"below both", MIB - 1, 8 * MIB - 1, NULL},
        {"at both", MIB, 8 * MIB, NULL},
        {"source above", MIB + 1, 0, "REFLEX_SOURCE_MB"},
        {"inputs above", 0, 8 * MIB + 1, "REFLEX_INPUTS_MB"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        int r = allowance_check_sizes(&settings, row->source, row->inputs, &fault);
        expect_int(row->name, r, row->setting ? -E2BIG : 0);
        if (row->setting)
            expect_mention(row->name, fault.message, row->setting);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_precedence),
        cmocka_unit_test(test_past_a_ceiling_names_its_setting),
        cmocka_unit_test(test_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
