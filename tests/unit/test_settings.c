#include "base/settings.h"

#include "unit.h"

/* The sanitizers read their options at start, so they do not miss the environment. */
static int load_with(const char *name, const char *value, settings_t *ret_settings, fault_t *fault)
{
    clearenv();
    setenv(name, value, true);
    return settings_load(ret_settings, fault);
}

TEST(test_defaults_and_bounds)
{
#define AT(field) offsetof(settings_t, field)
    static const struct {
        const char *name;
        size_t offset;
        int64_t initial, min, max;
    } rows[] = {
        {"REFLEX_SLOTS", AT(slots), 0, 1, 1024},
        {"REFLEX_LEASE_MS", AT(lease_ms), 5000, 200, 600000},
        {"REFLEX_ATTEMPTS", AT(attempts), 3, 1, 100},
        {"REFLEX_TIMEOUT_MAX_S", AT(timeout_max_s), 3600, 1, 86400},
        {"REFLEX_MEMORY_MAX_MB", AT(memory_max_mb), 4096, 16, 1048576},
        {"REFLEX_PROCESSES_MAX", AT(processes_max), 64, 1, 4096},
        {"REFLEX_FILES_MB", AT(files_mb), 64, 1, 4096},
        {"REFLEX_SOURCE_MB", AT(source_mb), 1, 1, 16},
        {"REFLEX_INPUTS_MB", AT(inputs_mb), 8, 1, 64},
        {"REFLEX_OUTPUT_MB", AT(output_mb), 8, 1, 64},
        {"REFLEX_JSON_DEPTH", AT(json_depth), 200, 8, 900},
        {"REFLEX_LOG_MB", AT(log_mb), 1, 1, 64},
    };
    for (EACH_ROW(row, rows)) {
        settings_t settings;
        fault_t fault;
        const int64_t *field = (const int64_t *)((char *)&settings + row->offset);
        expect_int(row->name, load_with(row->name, "", &settings, &fault), 0);
        expect_int(row->name, *field, row->initial);

        int64_t values[] = {row->min - 1, row->min, row->max, row->max + 1};
        for (EACH_ROW(value, values)) {
            CLEANUP(memory_free) char *text = string_format("%" PRId64, *value);
            bool valid = *value >= row->min && *value <= row->max;
            expect_int(row->name, load_with(row->name, text, &settings, &fault),
                       valid ? 0 : -EINVAL);
            if (valid)
                expect_int(row->name, *field, *value);
            else
                expect_mention(row->name, fault.message, row->name);
        }
    }
}

TEST(test_a_default_yields_to_its_ceiling)
{
    static const struct {
        const char *name, *value;
        int64_t timeout_s, memory_mb;
    } rows[] = {
        {"REFLEX_TIMEOUT_S", "", 30, 256},       {"REFLEX_TIMEOUT_S", "5", 5, 256},
        {"REFLEX_TIMEOUT_MAX_S", "10", 10, 256}, {"REFLEX_MEMORY_MB", "512", 30, 512},
        {"REFLEX_MEMORY_MAX_MB", "64", 30, 64},
    };
    for (EACH_ROW(row, rows)) {
        settings_t settings;
        fault_t fault;
        expect_int(row->name, load_with(row->name, row->value, &settings, &fault), 0);
        expect_int(row->name, settings.timeout_s, row->timeout_s);
        expect_int(row->name, settings.memory_mb, row->memory_mb);
    }
}

TEST(test_empty_text_is_unset)
{
    settings_t settings;
    fault_t fault;
    assert_int_equal(load_with("SANDBOX_DATA_DIR", "data", &settings, &fault), 0);
    assert_string_equal(settings.data_dir, "data");
    assert_int_equal(load_with("SANDBOX_DATA_DIR", "", &settings, &fault), 0);
    assert_null(settings.data_dir);
}

TEST(test_numbers)
{
    static const struct {
        const char *name, *text;
        int64_t number; /* -1: refused */
    } rows[] = {
        {"space around", " 12\n", 12},
        {"a leading zero is not octal", "010", 10},
        {"the largest", "9223372036854775807", INT64_MAX},
        {"past the largest", "9223372036854775808", -1},
        {"negative", "-2", -1},
        {"empty", "", -1},
        {"a fraction", "1.5", -1},
        {"a unit", "5s", -1},
        {"two numbers", "1 2", -1},
    };
    for (EACH_ROW(row, rows)) {
        int64_t number = -1;
        fault_t fault;
        int r = settings_parse_number("--flag", row->text, 0, INT64_MAX, &number, &fault);
        expect_int(row->name, r, row->number < 0 ? -EINVAL : 0);
        expect_int(row->name, number, row->number);
    }
}

TEST(test_only_known_settings_without_credentials_are_public)
{
    static const struct {
        const char *assignment;
        bool is_public;
    } rows[] = {
        {"REFLEX_SLOTS=2", true},    {"REFLEX_CGROUP=a=b", true},
        {"REFLEX_TOKEN=x", false},   {"REFLEX_DATABASE_URL=x", false},
        {"REFLEX_SLOTS_X=2", false}, {"REFLEX_SLOT=2", false},
        {"HOME=x", false},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->assignment, settings_is_public(row->assignment), row->is_public);
}

TEST(test_the_policys_settings_are_in_range)
{
    static const struct {
        const char *name, *refused, *accepted;
    } rows[] = {
        {"POLICY_ALPHA", "-0.1 0 1.001 nan x", "0.001 1"},
        {"POLICY_GAMMA", "-0.001 1.001", "0 0.5 1"},
        {"POLICY_EPSILON", "-0.001 1.001 0,1", "0 0.5 1"},
        {"POLICY_TEMPERATURE", "-1 0 inf", "0.001 100"},
        {"POLICY_EXPLORATION", "greedy", "softmax Epsilon_Greedy"},
        {"ROI_DROP_THRESHOLD", "nan -1%", "-0.1 0 2"},
    };
    for (EACH_ROW(row, rows)) {
        for (int valid = false; valid <= true; valid++) {
            for (bytes_t rest = bytes_of(valid ? row->accepted : row->refused), each;
                 bytes_split(&rest, ' ', &each);) {
                settings_t settings;
                fault_t fault;
                CLEANUP(memory_free) char *value = bytes_string(each);
                expect_int(value, load_with(row->name, value, &settings, &fault),
                           valid ? 0 : -EINVAL);
                if (!valid)
                    expect_mention(value, fault.message, row->name);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults_and_bounds),
        cmocka_unit_test(test_a_default_yields_to_its_ceiling),
        cmocka_unit_test(test_empty_text_is_unset),
        cmocka_unit_test(test_numbers),
        cmocka_unit_test(test_only_known_settings_without_credentials_are_public),
        cmocka_unit_test(test_the_policys_settings_are_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
