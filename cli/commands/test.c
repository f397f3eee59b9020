/* sandbox test */
#include "cli/commands/test.h"
#include "cli/command.h"

#include "base/text.h"
#include "cli/batch.h"
#include "cli/view/json.h"
#include "cli/view/junit.h"
#include "cli/workspace/bundles.h"

#define PYTEST_SHOWN_BYTES (2 * KIB)

static void print_tests(const json_t *tests)
{
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i), *detail = json_object_get(test, "detail");
        const char *name = json_string_value(json_object_get(test, "name"));
        const char *outcome = json_string_value(json_object_get(test, "outcome"));
        outcome_t like = string_is(outcome, "passed")    ? OUTCOME_OK
                         : string_is(outcome, "skipped") ? OUTCOME_NONE
                                                         : OUTCOME_ERROR;
        terminal_print(outcome_style(like), "  %s ", outcome_mark(like));
        terminal_print(PLAIN, "%s\n", name ? name : "");
        terminal_indented("      ", PLAIN,
                          (bytes_t){json_string_value(detail), json_string_length(detail)});
    }
}

static void print_json(const run_t *run, const json_t *tests)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    CLEANUP(memory_free) char *list = json_dumps(tests, JSON_COMPACT | JSON_REAL_PRECISION(15));
    run_add_json(run, &line);
    buffer_format(&line, ",\"tests\":%s}", list ? list : "[]");
    json_print(&line);
}

int test_show(const run_t *run, bool as_json, buffer_t *junit)
{
    json_auto_t *report = json_loadb(run->output.data, run->output.size, JSON_ALLOW_NUL, NULL);
    const json_t *tests = json_object_get(report, "tests");
    const char *reason = run->why_not_passed.data;
    if (junit)
        junit_add_suite(junit, wire_bytes(run->fields, "reflex"), tests, false, reason);
    if (as_json) {
        print_json(run, tests);
    } else {
        run_print_title(run, reason ? OUTCOME_ERROR : OUTCOME_OK);
        terminal_print(reason ? RED : GREEN, "  %s", reason ? reason : "passed");
        terminal_print(FAINT, "  job %" PRId64 "\n", wire_int(run->fields, "id"));
        print_tests(tests);
        run_print_warnings(run);
        /* Without a report, what pytest printed last shows how far it came. */
        if (reason && json_array_size(tests) == 0) {
            terminal_indented("  ", FAINT, text_tail(buffer_bytes(&run->out), PYTEST_SHOWN_BYTES));
            terminal_indented("  ", PLAIN, text_tail(buffer_bytes(&run->err), PYTEST_SHOWN_BYTES));
        }
    }
    return run->outcome == OUTCOME_REFUSED ? STATUS_REFUSED : reason ? STATUS_FAILED : STATUS_OK;
}

typedef struct {
    bool as_json;
    buffer_t junit;
} testing_t;

static int show_suite(void *context, const run_t *run)
{
    testing_t *testing = context;
    return test_show(run, testing->as_json, &testing->junit);
}

static int command_sandbox_test(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(inputs_free) inputs_t none = {0};
    CLEANUP(targets_free) targets_t targets = {0};
    CLEANUP(batch_free) batch_t batch = {invocation};
    if (inputs_load(&none, NULL, NULL, fault) < 0 ||
        targets_load(&targets, &invocation->session, invocation->arguments,
                     invocation->argument_count, fault) < 0 ||
        bundles_attach_suites(&invocation->session, &targets, fault) < 0 ||
        bundles_attach_environments(&invocation->session, &targets,
                                    invocation_option(invocation, &option_env), fault) < 0)
        return fault_code(fault);

    testing_t testing = {invocation->json};
    const char *junit_path = invocation_option(invocation, &option_junit);
    int r = batch_submit(&batch, &targets, &none);
    if (r == 0)
        r = batch_collect(&batch, true, show_suite, &testing);
    if (r >= 0 && junit_path && junit_write(junit_path, &testing.junit, fault) < 0)
        r = fault_code(fault);
    buffer_free(&testing.junit);
    return batch_conclude(&batch, r);
}

COMMAND(sandbox_test) = {
    .name = "sandbox test",
    .arguments = "REFLEX...",
    .options = OPTIONS(&option_env, &option_timeout, &option_junit, &option_on),
    .summary = "Run each reflex's tests/reflex/NAME_tests.py under pytest, isolated",
    .help = TARGETS_HELP "  reflex sandbox test summarize_invoice\n"
                         "  reflex sandbox test reflexes/sandbox --junit report.xml\n",
    .position = 30,
    .run = command_sandbox_test,
};
