#include "cli/view/suite.h"

#include "base/json_bytes.h"
#include "base/text.h"
#include "cli/invocation.h"
#include "cli/view/json.h"
#include "cli/view/junit.h"

#define PYTEST_SHOWN_BYTES (2 * KIB)

void suite_print_test(const json_t *test)
{
    const json_t *detail = json_object_get(test, "detail");
    const char *name = json_string_value(json_object_get(test, "name"));
    const char *outcome = json_string_value(json_object_get(test, "outcome"));
    outcome_t like = string_is(outcome, "passed")    ? OUTCOME_OK
                     : string_is(outcome, "skipped") ? OUTCOME_NONE
                                                     : OUTCOME_ERROR;
    terminal_print(outcome_style(like), "  %s ", outcome_mark(like));
    terminal_print(PLAIN, "%s\n", name ? name : "");
    terminal_indented("      ", PLAIN, bytes_of_json(detail));
}

static void print_json(const run_t *run, const json_t *tests)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    CLEANUP(memory_free) char *list = json_dumps(tests, JSON_COMPACT | JSON_REAL_PRECISION(15));
    run_add_json(run, &line);
    buffer_format(&line, ",\"tests\":%s}", list ? list : "[]");
    json_print(&line);
}

int suite_show(const run_t *run, bool as_json, buffer_t *junit)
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
        for (size_t i = 0; i < json_array_size(tests); i++)
            suite_print_test(json_array_get(tests, i));
        run_print_warnings(run);
        /* Without a report, what pytest printed last shows how far it came. */
        if (reason && json_array_size(tests) == 0) {
            terminal_indented("  ", FAINT, text_tail(buffer_bytes(&run->out), PYTEST_SHOWN_BYTES));
            terminal_indented("  ", PLAIN, text_tail(buffer_bytes(&run->err), PYTEST_SHOWN_BYTES));
        }
    }
    return run->outcome == OUTCOME_REFUSED ? STATUS_REFUSED : reason ? STATUS_FAILED : STATUS_OK;
}
