#include "cli/view/ci.h"

#include "cli/view/json.h"
#include "cli/view/junit.h"
#include "cli/view/suite.h"

#define FAILURES_SHOWN_MAX 20
#define NAME_WIDTH_MAX 24
#define COLUMNS_WIDTH 57 /* of the list's columns, without the two of names and the command */
#define COMMAND_WIDTH 60

int ci_fetch(invocation_t *invocation, int64_t id, ci_wait_t wait, message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    pack_bool(&arguments, "until_started", wait == CI_ONCE_STARTED);
    return (wait == CI_AS_IT_IS ? invocation_call : invocation_await)(invocation, OP_ci_get,
                                                                      &arguments, ret_reply);
}

int ci_request_cancel(invocation_t *invocation, int64_t id, bool *ret_changed)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    if (invocation_call(invocation, OP_ci_cancel, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    *ret_changed = wire_bool(message_body(reply), "changed");
    return 0;
}

bool ci_is_in(wire_t *run, const char *state)
{
    return bytes_is(wire_bytes(run, "state"), state);
}

char *ci_format_counts(wire_t *run)
{
    return string_format("%" PRId64 " passed, %" PRId64 " failed, %" PRId64
                         " with errors and %" PRId64 " skipped",
                         wire_int(run, "passed"), wire_int(run, "failed"), wire_int(run, "errors"),
                         wire_int(run, "skipped"));
}

/* Gives the array of the run's tests, or NULL if the run has no result. */
static int fetch_tests(invocation_t *invocation, wire_t *run, json_t **ret_tests)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    if (payload_read(client_chunks(invocation->session.client), wire_bytes(run, "result"), &text,
                     &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    json_auto_t *result = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    *ret_tests = json_incref(json_object_get(result, "tests"));
    return 0;
}

int ci_write_junit(invocation_t *invocation, wire_t *run)
{
    const char *path = invocation_option(invocation, &option_junit);
    json_auto_t *tests = NULL;
    if (!path)
        return 0;
    if (fetch_tests(invocation, run, &tests) < 0)
        return fault_code(&invocation->fault);
    bytes_t why =
        ci_is_in(run, "cancelled") ? bytes_of("the run was cancelled") : wire_bytes(run, "reason");
    CLEANUP(memory_free) char *reason = why.data ? bytes_string(why) : NULL;
    CLEANUP(buffer_free) buffer_t suites = {0};
    junit_add_suite(&suites, wire_bytes(run, "project"), tests, true, reason);
    return junit_write(path, &suites, &invocation->fault);
}

/* Returns the outcome whose mark and colour suit the run's state. */
static outcome_t shown_as(wire_t *run)
{
    return ci_is_in(run, "passed")   ? OUTCOME_OK
           : ci_is_in(run, "failed") ? OUTCOME_ERROR
                                     : OUTCOME_NONE;
}

static void add_command(buffer_t *out, wire_t *run)
{
    WIRE_EACH (word, run, "command")
        buffer_join(out, " ", wire_as_bytes(word));
}

static void print_failures(const json_t *tests)
{
    size_t count = 0, i;
    const json_t *test;
    json_array_foreach (tests, i, test) {
        const char *outcome = json_text_of(test, "outcome");
        if ((string_is(outcome, "failed") || string_is(outcome, "error")) &&
            count++ < FAILURES_SHOWN_MAX)
            suite_print_test(test);
    }
    if (count > FAILURES_SHOWN_MAX)
        terminal_print(FAINT, "  and %zu more, which --json has\n", count - FAILURES_SHOWN_MAX);
}

static void print_jobs(wire_t *run)
{
    if (wire_count(run, "jobs") == 0)
        return;
    terminal_print(FAINT, "  jobs    ");
    WIRE_EACH (job, run, "jobs")
        terminal_print(PLAIN, " %" PRId64, wire_as_int(job));
    terminal_print(FAINT, "  (`reflex logs JOB` prints a job's output)\n");
}

static int print_run(invocation_t *invocation, wire_t *run)
{
    json_auto_t *tests = NULL;
    if (fetch_tests(invocation, run, &tests) < 0)
        return fault_code(&invocation->fault);
    style_t style = outcome_style(shown_as(run));
    terminal_print(style, "%s ", outcome_mark(shown_as(run)));
    terminal_write(stdout, BOLD, wire_bytes(run, "project"));
    terminal_print(style, "  %.*s", WIRE_FORMAT(run, "state"));
    if (wire_int(run, "status"))
        terminal_print(style, " with status %" PRId64, wire_int(run, "status"));
    terminal_print(FAINT, "  CI run %" PRId64 "\n  asked by %.*s at %.*s\n", wire_int(run, "id"),
                   WIRE_FORMAT(run, "submitted_by"), WIRE_FORMAT(run, "submitted_at"));
    CLEANUP(buffer_free) buffer_t command = {0};
    add_command(&command, run);
    terminal_indented("  command  ", PLAIN, buffer_bytes(&command));
    print_jobs(run);
    CLEANUP(memory_free) char *counts = ci_format_counts(run);
    if (json_array_size(tests) > 0)
        terminal_print(PLAIN, "  tests    %s\n", counts);
    terminal_indented("  ", style, wire_bytes(run, "reason"));
    print_failures(tests);
    WIRE_EACH (warning, run, "warnings")
        terminal_print(YELLOW, "  warning: %.*s\n", BYTES_FORMAT(wire_as_bytes(warning)));
    return 0;
}

int ci_show(invocation_t *invocation, int64_t id, ci_wait_t wait)
{
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (ci_fetch(invocation, id, wait, &reply) < 0)
        return fault_code(&invocation->fault);
    wire_t *run = message_body(reply);
    if ((invocation->json ? invocation_print(invocation, OP_ci_get, run)
                          : print_run(invocation, run)) < 0)
        return fault_code(&invocation->fault);
    if (ci_is_in(run, "running")) {
        if (invocation_option(invocation, &option_junit))
            terminal_note("no report is written, since the run has not ended; add --wait");
        return STATUS_WAITING;
    }
    if (ci_write_junit(invocation, run) < 0)
        return fault_code(&invocation->fault);
    return ci_is_in(run, "passed") ? STATUS_OK : STATUS_FAILED;
}

static size_t width_of(wire_t *const *runs, size_t count, const char *key, const char *title)
{
    size_t width = strlen(title);
    for (size_t i = 0; i < count; i++)
        width = MAX(width, MIN(wire_bytes(runs[i], key).size, NAME_WIDTH_MAX));
    return width;
}

void ci_print_list(wire_t *const *runs, size_t count)
{
    size_t project_width = width_of(runs, count, "project", "PROJECT");
    size_t by_width = width_of(runs, count, "submitted_by", "BY");
    terminal_print(FAINT, "%8s  %-*s  %-10s  %6s  %-22s%-*s  COMMAND\n", "ID", (int)project_width,
                   "PROJECT", "STATE", "STATUS", "SUBMITTED", (int)by_width, "BY");
    for (size_t i = 0; i < count; i++) {
        wire_t *run = runs[i];
        CLEANUP(buffer_free) buffer_t command = {0};
        add_command(&command, run);
        terminal_print(FAINT, "%8" PRId64 "  ", wire_int(run, "id"));
        terminal_cell(BOLD, wire_bytes(run, "project"), project_width, true);
        terminal_print(outcome_style(shown_as(run)), "  %-10.*s", WIRE_FORMAT(run, "state"));
        terminal_print(PLAIN, "  %6s  %-22.*s",
                       wire_get(run, "status") ? digits_of(wire_int(run, "status")).text : "-",
                       WIRE_FORMAT(run, "submitted_at"));
        terminal_cell(PLAIN, wire_bytes(run, "submitted_by"), by_width, true);
        fputs("  ", stdout);
        terminal_cell(FAINT, buffer_bytes(&command),
                      terminal_room(COLUMNS_WIDTH + project_width + by_width, COMMAND_WIDTH),
                      false);
        putchar('\n');
    }
}
