/* sandbox test */
#include "cli/commands/test.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/tree.h"
#include "cli/batch.h"
#include "cli/view/json.h"
#include "cli/view/junit.h"

#define TESTS_FOLDER "tests/reflex"
#define SUITE_SUFFIX "_tests.py"
#define PYTEST_SHOWN_BYTES (2 * KIB)
#define SUPPORT_BYTES_MAX (512 * MIB)

static bool is_suite(const char *name)
{
    size_t size = strlen(name), suffix = strlen(SUITE_SUFFIX);
    return size >= suffix && string_is(name + size - suffix, SUITE_SUFFIX);
}

/* What every suite gets: conftest.py, helpers and data, but no other reflex's suite. */
static int gather_support(session_t *session, buffer_t *manifest, int64_t *bytes_left,
                          fault_t *fault)
{
    CLEANUP(memory_free) char *folder = string_format("%s/" TESTS_FOLDER, session->root);
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return fault_errno(fault, "cannot list %s", folder);
    int r = 0;
    for (FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        if (entry->fts_name[0] == '.' || string_is(entry->fts_name, "__pycache__"))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && !is_suite(entry->fts_name))
            r = tree_add_file(manifest, entry->fts_path + strlen(session->root) + 1, AT_FDCWD,
                              entry->fts_path, client_chunks(session->client), bytes_left, fault);
    }
    fts_close(walk);
    return r;
}

static int attach_suites(session_t *session, targets_t *targets, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t support = {0};
    int64_t bytes_left = SUPPORT_BYTES_MAX;
    if (session_connect(session, fault) < 0 ||
        gather_support(session, &support, &bytes_left, fault) < 0)
        return fault_code(fault);

    const chunk_store_t *store = client_chunks(session->client);
    for (target_t *target = targets->items; target < targets->items + targets->count; target++) {
        CLEANUP(memory_free)
        char *inside = string_format(TESTS_FOLDER "/%s" SUITE_SUFFIX, target->name);
        CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
        CLEANUP(buffer_free) buffer_t manifest = {0};
        buffer_add(&manifest, buffer_bytes(&support));
        /* A missing suite is that reflex's failure, which its job reports; the others still run. */
        if ((access(path, F_OK) == 0 &&
             tree_add_file(&manifest, inside, AT_FDCWD, path, store, &bytes_left, fault) < 0) ||
            payload_make(store, buffer_bytes(&manifest), &target->tests, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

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

static void print_json(const run_t *run, const json_t *tests, const char *reason)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    CLEANUP(memory_free) char *list = json_dumps(tests, JSON_COMPACT | JSON_REAL_PRECISION(15));
    run_add_json(run, &line);
    buffer_format(&line, ",\"passed\":%s", reason ? "false" : "true");
    json_add_text(&line, "reason", bytes_of(reason));
    buffer_format(&line, ",\"tests\":%s}", list ? list : "[]");
    json_print(&line);
}

/* NULL only for a finished report that says so. */
static char *why_not_passed(const run_t *run, const json_t *report)
{
    if (run->outcome != OUTCOME_OK)
        return string_format("the suite did not %s: %.*s",
                             run->outcome == OUTCOME_REFUSED ? "start" : "finish",
                             BYTES_FORMAT(wire_bytes(run->fields, "error_message")));
    if (json_is_true(json_object_get(report, "passed")))
        return NULL;
    const char *reason = json_string_value(json_object_get(report, "reason"));
    return string_format("%s", reason ? reason : "its report cannot be read");
}

int test_show(const run_t *run, bool as_json, buffer_t *junit)
{
    json_auto_t *report = json_loadb(run->output.data, run->output.size, JSON_ALLOW_NUL, NULL);
    const json_t *tests = json_object_get(report, "tests");
    CLEANUP(memory_free) char *reason = why_not_passed(run, report);
    if (junit)
        junit_add_suite(junit, wire_bytes(run->fields, "reflex"), tests, reason);
    if (as_json) {
        print_json(run, tests, reason);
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

int command_test(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    CLEANUP(inputs_free) inputs_t none = {0};
    CLEANUP(targets_free) targets_t targets = {0};
    CLEANUP(batch_free) batch_t batch = {invocation};
    if (inputs_load(&none, NULL, NULL, fault) < 0 ||
        targets_load(&targets, &invocation->session, invocation->arguments,
                     invocation->argument_count, fault) < 0 ||
        attach_suites(&invocation->session, &targets, fault) < 0)
        return fault_code(fault);

    testing_t testing = {invocation->json};
    const char *junit_path = invocation->options[OPTION_JUNIT];
    int r = batch_submit(&batch, &targets, &none);
    if (r == 0)
        r = batch_collect(&batch, true, show_suite, &testing);
    if (r >= 0 && junit_path && junit_write(junit_path, &testing.junit, fault) < 0)
        r = fault_code(fault);
    buffer_free(&testing.junit);
    return batch_conclude(&batch, r);
}
