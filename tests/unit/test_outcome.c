#include "worker/slot/outcome.h"

#include <signal.h>
#include <sys/wait.h>

#include "unit.h"

#define EXITED(status) .wait_status = W_EXITCODE(status, 0)
#define DIED(signal) .wait_status = W_EXITCODE(0, signal)

static const settings_t settings = {.json_depth = 3, .output_mb = 8};
static const terms_t function = {&settings, false, 1500, 128};
static const terms_t script = {&settings, true, 1500, 128};

/* `error` is the front of "TYPE: MESSAGE", or NULL for none. */
static void expect_error(const char *name, const report_t *report, const char *error)
{
    CLEANUP(buffer_free) buffer_t got = {0};
    if (report->error_type.data)
        buffer_format(&got, "%s: %s", report->error_type.data, report->error_message.data);
    size_t size = error ? strlen(error) : SIZE_MAX;
    expect_bytes(name, bytes_slice(buffer_bytes(&got), 0, size), bytes_of(error));
}

TEST(test_inputs_that_fit)
{
    static const struct {
        const char *name;
        const terms_t *terms;
        const char *inputs, *passed;
    } rows[] = {
        {"none", &function, NULL, NULL},
        {"null", &function, "null", "null"},
        {"an object, trimmed", &function, " {\"a\": 1}\n", "{\"a\": 1}"},
        {"an array at the depth limit", &function, "[[[1]]]", "[[[1]]]"},
        {"any value for a script", &script, "5", "5"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(report_free) report_t report = {0};
        bytes_t passed = outcome_check_inputs(row->terms, bytes_of(row->inputs), &report);
        expect_bytes(row->name, passed, bytes_of(row->passed));
        expect_int(row->name, report.outcome, OUTCOME_NONE);
    }
}

TEST(test_inputs_that_are_refused)
{
    static const struct {
        const char *name;
        const terms_t *terms;
        const char *inputs, *error;
    } rows[] = {
        {"a number", &function, "5", "InputMismatch: the inputs must be a JSON object"},
        {"a string", &function, "\"a\"", "InputMismatch: the inputs must be a JSON object"},
        {"empty", &function, "", "InputMismatch: the inputs are not JSON"},
        {"not JSON, for a script", &script, "[1,]", "InputMismatch: the inputs are not JSON"},
        {"too deep", &function, "[[[[1]]]]", "LimitExceeded: the input is nested more than 3"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(report_free) report_t report = {0};
        outcome_check_inputs(row->terms, bytes_of(row->inputs), &report);
        expect_int(row->name, report.outcome, OUTCOME_REFUSED);
        expect_error(row->name, &report, row->error);
    }
}

TEST(test_what_was_seen_outranks_a_claim_of_success)
{
    static const struct {
        const char *name;
        control_t ended;
        bool garbled;
        int64_t oversized;
        outcome_t outcome;
        const char *error;
    } rows[] = {
        {"time",
         {.ending = ENDING_TIMEOUT, DIED(SIGKILL)},
         false,
         0,
         OUTCOME_TIMEOUT,
         "TimeLimit: ran longer than its 1.5 s"},
        {"memory",
         {.ending = ENDING_MEMORY, DIED(SIGKILL)},
         false,
         0,
         OUTCOME_MEMORY,
         "MemoryLimit: used more than its 128 MiB"},
        {"the host's kill",
         {.ending = ENDING_KILLED_OUTSIDE, DIED(SIGKILL)},
         false,
         0,
         OUTCOME_LOST,
         "FleetFault: something on its host killed it"},
        {"no core",
         {.ending = ENDING_STARVED, DIED(SIGKILL), .core_wait_us = 59000000},
         false,
         0,
         OUTCOME_LOST,
         "FleetFault: its host was so busy that it waited 59 s"},
        {"a failure while the host was short",
         {DIED(SIGABRT), .host_lacked_memory = true},
         false,
         0,
         OUTCOME_LOST,
         "FleetFault: its host ran out of memory"},
        {"its own memory while the host was short",
         {.ending = ENDING_MEMORY, .host_lacked_memory = true},
         false,
         0,
         OUTCOME_MEMORY,
         "MemoryLimit"},
        {"a signal", {DIED(SIGSEGV)}, false, 0, OUTCOME_CRASHED, "Signal: died of SIGSEGV"},
        {"a signal with no name",
         {DIED(40)},
         false,
         0,
         OUTCOME_CRASHED,
         "Signal: died of signal 40"},
        {"the filter's signal", {DIED(SIGSYS)}, false, 0, OUTCOME_VIOLATION, "Violation"},
        {"killed for garbling",
         {.ending = ENDING_KILLED, DIED(SIGKILL)},
         true,
         0,
         OUTCOME_ERROR,
         "ChannelError"},
        {"garbled, and out of time",
         {.ending = ENDING_TIMEOUT},
         true,
         0,
         OUTCOME_TIMEOUT,
         "TimeLimit"},
        {"killed for its output",
         {.ending = ENDING_KILLED, DIED(SIGKILL)},
         false,
         8 * MIB + 1,
         OUTCOME_ERROR,
         "LimitExceeded: 8388609 bytes of output is more than the limit of 8 MiB"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(report_free) report_t report = {.outcome = OUTCOME_OK, .garbled = row->garbled};
        report.oversized_output_bytes = row->oversized;
        report.output_bytes_max = 8 * MIB;
        buffer_set(&report.output, BYTES("1"));
        outcome_decide(&function, &row->ended, &report);
        expect_int(row->name, report.outcome, row->outcome);
        expect_error(row->name, &report, row->error);
        expect(row->name, !report.output.data);
    }
}

TEST(test_a_cell_that_ended_by_itself)
{
    static const struct {
        const char *name;
        const terms_t *terms;
        int status;
        outcome_t claim;
        const char *output;
        outcome_t outcome;
        const char *error;
    } rows[] = {
        {"returned", &function, 0, OUTCOME_OK, "[[[1]]]", OUTCOME_OK},
        {"raised", &function, 0, OUTCOME_ERROR, "1", OUTCOME_ERROR},
        {"rejected", &function, 0, OUTCOME_REJECTED, NULL, OUTCOME_REJECTED},
        {"exited with 0 before returning", &function, 0, OUTCOME_NONE, "1", OUTCOME_ERROR,
         "SystemExit: exited with status 0 before run returned"},
        {"a script ended with 0", &script, 0, OUTCOME_NONE, NULL, OUTCOME_OK},
        {"a script ended with 3", &script, 3, OUTCOME_NONE, NULL, OUTCOME_ERROR,
         "SystemExit: exited with status 3"},
        {"a script has no output", &script, 0, OUTCOME_OK, "1", OUTCOME_OK},
        {"no output", &function, 0, OUTCOME_OK, NULL, OUTCOME_ERROR, "ChannelError"},
        {"not JSON", &function, 0, OUTCOME_OK, "1,\"x\":2", OUTCOME_ERROR, "ChannelError"},
        {"two lines", &function, 0, OUTCOME_OK, "[1,\n2]", OUTCOME_ERROR, "ChannelError"},
        {"too deep", &function, 0, OUTCOME_OK, "[[[[1]]]]", OUTCOME_ERROR,
         "LimitExceeded: the output is nested more than 3"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(report_free) report_t report = {.outcome = row->claim};
        buffer_set(&report.output, bytes_of(row->output));
        outcome_decide(row->terms, &(control_t){EXITED(row->status)}, &report);
        expect_int(row->name, report.outcome, row->outcome);
        expect_error(row->name, &report, row->error);
        bool kept = row->outcome == OUTCOME_OK && row->terms == &function;
        expect_bytes(row->name, buffer_bytes(&report.output), bytes_of(kept ? row->output : NULL));
    }
}

TEST(test_an_uncaught_violation_is_not_also_a_warning)
{
    static const struct {
        const char *name;
        outcome_t claim;
        const char *kept;
    } rows[] = {
        {"uncaught", OUTCOME_VIOLATION, "ab"},
        {"caught, and raised as another error", OUTCOME_ERROR, "XaXb"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(report_free) report_t report = {.outcome = row->claim};
        buffer_set(&report.error_message, BYTES("X"));
        for (const char *warning = "XaXb"; *warning; warning++)
            report_warn(&report, (bytes_t){warning, 1});
        outcome_decide(&function, &(control_t){0}, &report);
        CLEANUP(buffer_free) buffer_t kept = {0};
        for (size_t i = 0; i < report.warning_count; i++)
            buffer_add(&kept, buffer_bytes(&report.warnings[i]));
        expect_bytes(row->name, buffer_bytes(&kept), bytes_of(row->kept));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_inputs_that_fit),
        cmocka_unit_test(test_inputs_that_are_refused),
        cmocka_unit_test(test_what_was_seen_outranks_a_claim_of_success),
        cmocka_unit_test(test_a_cell_that_ended_by_itself),
        cmocka_unit_test(test_an_uncaught_violation_is_not_also_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
