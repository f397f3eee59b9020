#include "cli/view/ci.h"

#include "base/text.h"
#include "cli/view/artifacts.h"
#include "cli/view/json.h"
#include "cli/view/junit.h"
#include "cli/view/landing.h"
#include "cli/view/suite.h"

#define FAILURES_SHOWN_MAX 20
#define ARTIFACTS_SHOWN_MAX 10
#define NAME_WIDTH_MAX 24
#define COLUMNS_WIDTH 57 /* of the list's columns, without the two of names and the command */
#define COMMAND_WIDTH 60

int ci_fetch(invocation_t *invocation, int64_t id, ci_wait_t wait, message_t **ret_reply)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    pack_bool(&arguments, "until_parts", wait == CI_ONCE_SURVEYED);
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

/* Gives the object with the run's lists, or NULL if the run has no result. */
static int fetch_result(invocation_t *invocation, wire_t *run, json_t **ret_result)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    if (payload_read(client_chunks(invocation->session.client), wire_bytes(run, "result"), &text,
                     &invocation->fault) < 0)
        return fault_code(&invocation->fault);
    *ret_result = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    return 0;
}

static int64_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void add_counts(buffer_t *out, int64_t passed, int64_t failed, int64_t errors,
                       int64_t skipped)
{
    if (passed + failed + errors + skipped == 0)
        buffer_format(out, "no test reported a result");
    else
        buffer_format(out,
                      "%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " with errors and %" PRId64
                      " skipped",
                      passed, failed, errors, skipped);
}

static void add_run_counts(buffer_t *out, wire_t *run)
{
    add_counts(out, wire_int(run, "passed"), wire_int(run, "failed"), wire_int(run, "errors"),
               wire_int(run, "skipped"));
}

static void add_variant(buffer_t *out, const json_t *variant)
{
    buffer_format(out, "[%s] ", json_text_of(variant, "name"));
    if (number_of(variant, "status"))
        buffer_format(out, "failed with status %" PRId64 ": ", number_of(variant, "status"));
    else
        buffer_format(out, "passed: ");
    add_counts(out, number_of(variant, "passed"), number_of(variant, "failed"),
               number_of(variant, "errors"), number_of(variant, "skipped"));
    if (json_text_of(variant, "reason")[0])
        buffer_format(out, "; %s", json_text_of(variant, "reason"));
}

int ci_note_summary(invocation_t *invocation, wire_t *run)
{
    size_t jobs = wire_count(run, "jobs"), i;
    json_auto_t *result = NULL;
    if (jobs < 2)
        return 0;
    if (fetch_result(invocation, run, &result) < 0)
        return fault_code(&invocation->fault);
    const json_t *variants = json_object_get(result, "variants"), *variant;
    json_array_foreach (variants, i, variant) {
        CLEANUP(buffer_free) buffer_t line = {0};
        add_variant(&line, variant);
        terminal_note("%s", line.data);
    }
    CLEANUP(buffer_free) buffer_t counts = {0};
    add_run_counts(&counts, run);
    size_t count = json_array_size(variants);
    terminal_note("%s, in %zu %s", counts.data, count > 1 ? count : jobs,
                  count > 1 ? "variants" : "shards");
    return 0;
}

/* Returns a copy of the test whose name ends with its variant's, if it has one. */
static json_t *with_variant(json_t *test)
{
    json_t *copy = json_copy(test);
    if (json_text_of(test, "variant")[0])
        json_object_set_new(
            copy, "name",
            json_sprintf("%s [%s]", json_text_of(test, "name"), json_text_of(test, "variant")));
    return copy;
}

/* The names of the cases differ between variants too, since CI servers merge cases by name. */
static void add_variant_suite(buffer_t *suites, wire_t *run, const json_t *variant,
                              const json_t *tests, const char *reason)
{
    const char *name = json_text_of(variant, "name");
    json_auto_t *own = json_array();
    for (size_t i = 0; i < json_array_size(tests); i++)
        if (string_is(json_text_of(json_array_get(tests, i), "variant"), name))
            json_array_append_new(own, with_variant(json_array_get(tests, i)));
    CLEANUP(memory_free)
    char *suite = string_format("%.*s [%s]", WIRE_FORMAT(run, "project"), name);
    junit_add_suite(suites, bytes_of(suite), own, true, reason);
}

static int write_junit(invocation_t *invocation, wire_t *run, const char *path)
{
    json_auto_t *result = NULL;
    if (fetch_result(invocation, run, &result) < 0)
        return fault_code(&invocation->fault);
    bytes_t why = wire_bytes(run, "reason");
    why = !why.data && ci_is_in(run, "cancelled") ? bytes_of("the run was cancelled") : why;
    CLEANUP(memory_free) char *reason = why.data ? bytes_string(why) : NULL;
    CLEANUP(buffer_free) buffer_t suites = {0};
    const json_t *tests = json_object_get(result, "tests");
    const json_t *variants = json_object_get(result, "variants"), *variant;
    bool is_explained = false;
    size_t i;
    json_array_foreach (variants, i, variant) {
        add_variant_suite(&suites, run, variant, tests,
                          json_string_value(json_object_get(variant, "reason")));
        is_explained |= number_of(variant, "status") != 0;
    }
    if (json_array_size(variants) == 0)
        junit_add_suite(&suites, wire_bytes(run, "project"), tests, true, reason);
    else if (reason && !is_explained)
        junit_add_suite(&suites, wire_bytes(run, "project"), NULL, true, reason);
    return junit_write(path, &suites, &invocation->fault);
}

int ci_write_files(invocation_t *invocation, wire_t *run)
{
    const char *path = invocation_option(invocation, &option_junit);
    int r = path ? write_junit(invocation, run, path) : 0;
    return r < 0 ? r : artifacts_save(invocation, run);
}

/* Returns the outcome whose mark and colour suit the run's state. */
static outcome_t shown_as(wire_t *run)
{
    return ci_is_in(run, "passed")   ? OUTCOME_OK
           : ci_is_in(run, "failed") ? OUTCOME_ERROR
                                     : OUTCOME_NONE;
}

void ci_add_command(buffer_t *out, wire_t *run)
{
    WIRE_EACH (word, run, "command") {
        buffer_format(out, "%s", out->size > 0 ? " " : "");
        text_add_shell_word(out, wire_as_bytes(word));
    }
}

static void print_failures(const json_t *tests)
{
    size_t count = 0, i;
    json_t *test;
    json_array_foreach (tests, i, test) {
        const char *outcome = json_text_of(test, "outcome");
        if ((string_is(outcome, "failed") || string_is(outcome, "error")) &&
            count++ < FAILURES_SHOWN_MAX) {
            json_auto_t *named = with_variant(test);
            suite_print_test(named);
        }
    }
    if (count > FAILURES_SHOWN_MAX)
        terminal_print(FAINT, "  and %zu more, which --json has\n", count - FAILURES_SHOWN_MAX);
}

static void print_field(const char *name, const buffer_t *text)
{
    if (text->size == 0)
        return;
    terminal_print(FAINT, "  %-10s", name);
    terminal_print(PLAIN, "%s\n", text->data);
}

static void print_request(wire_t *run)
{
    CLEANUP(buffer_free) buffer_t command = {0};
    CLEANUP(buffer_free) buffer_t commit = {0};
    CLEANUP(buffer_free) buffer_t terms = {0};
    ci_add_command(&command, run);
    if (wire_get(run, "commit"))
        buffer_add(&commit, wire_bytes(run, "commit"));
    print_field("commit", &commit);
    print_field("command", &command);
    if (!bytes_is(wire_bytes(run, "priority"), "normal"))
        buffer_format(&terms, "--priority %.*s ", WIRE_FORMAT(run, "priority"));
    if (wire_bool(run, "untrusted"))
        buffer_format(&terms, "--untrusted ");
    if (wire_get(run, "group")) {
        buffer_format(&terms, "--group ");
        text_add_shell_word(&terms, wire_bytes(run, "group"));
    }
    print_field("options", &terms);
}

static void print_jobs(wire_t *run)
{
    CLEANUP(buffer_free) buffer_t setup = {0};
    CLEANUP(buffer_free) buffer_t shards = {0};
    WIRE_EACH (part, run, "parts")
        buffer_join(bytes_is(wire_bytes(part, "purpose"), "setup") ? &setup : &shards, " ",
                    bytes_of(digits_of(wire_int(part, "job")).text));
    wire_t *done = wire_get(run, "setup");
    if (setup.size > 0 && done)
        buffer_format(&setup, "  (%s)",
                      wire_bool(done, "cached")
                          ? "cached"
                          : figure_of_ms(1000 * wire_real(done, "seconds")).text);
    if (shards.size > 0)
        buffer_format(&shards, "  (`reflex logs JOB` prints a job's output)");
    print_field("set-up", &setup);
    print_field("jobs", &shards);
}

static void print_result(wire_t *run, const json_t *result)
{
    CLEANUP(buffer_free) buffer_t counts = {0};
    CLEANUP(buffer_free) buffer_t artifacts = {0};
    const json_t *paths = json_object_get(result, "artifacts"), *each;
    size_t i;
    if (result)
        add_run_counts(&counts, run);
    print_field("tests", &counts);
    json_array_foreach (json_object_get(result, "variants"), i, each) {
        CLEANUP(buffer_free) buffer_t line = {0};
        add_variant(&line, each);
        print_field("variant", &line);
    }
    for (i = 0; i < MIN(json_array_size(paths), ARTIFACTS_SHOWN_MAX); i++)
        buffer_join(&artifacts, ", ", bytes_of(json_string_value(json_array_get(paths, i))));
    if (json_array_size(paths) > ARTIFACTS_SHOWN_MAX)
        buffer_format(&artifacts, " and %zu more", json_array_size(paths) - ARTIFACTS_SHOWN_MAX);
    print_field("artifacts", &artifacts);
}

static int print_run(invocation_t *invocation, wire_t *run)
{
    json_auto_t *result = NULL;
    if (fetch_result(invocation, run, &result) < 0)
        return fault_code(&invocation->fault);
    style_t style = outcome_style(shown_as(run));
    terminal_print(style, "%s ", outcome_mark(shown_as(run)));
    terminal_write(stdout, BOLD, wire_bytes(run, "project"));
    terminal_print(style, "  %.*s", WIRE_FORMAT(run, "state"));
    if (wire_int(run, "status"))
        terminal_print(style, " with status %" PRId64, wire_int(run, "status"));
    terminal_print(FAINT, "  CI run %" PRId64 "\n  asked by %.*s at %.*s\n", wire_int(run, "id"),
                   WIRE_FORMAT(run, "submitted_by"), WIRE_FORMAT(run, "submitted_at"));
    print_request(run);
    print_jobs(run);
    print_result(run, result);
    terminal_indented("  ", style, wire_bytes(run, "reason"));
    landing_print_hold(run);
    print_failures(json_object_get(result, "tests"));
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
        if (invocation_option(invocation, &option_junit) ||
            invocation_option(invocation, &option_artifacts))
            terminal_note("no file is written, since the run has not ended; add --wait");
        return STATUS_WAITING;
    }
    if (ci_write_files(invocation, run) < 0)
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
        ci_add_command(&command, run);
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
