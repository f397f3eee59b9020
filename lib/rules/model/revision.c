#include "rules/model/revision.h"

#include <math.h>

#include "base/text.h"
#include "rules/promotion/reports.h"

#define TEST_NAME "test_run_%" PRId64
#define SIGNATURE "# Revised by the model in build "
#define STILL_RUNNING "still running"

static const char *find(bytes_t text, bytes_t part)
{
    return text.data && part.data ? memmem(text.data, text.size, part.data, part.size) : NULL;
}

/* A JSON string is a Python string too, and json.loads() reads it as a run would. */
static void write_value(buffer_t *out, const char *name, bytes_t json)
{
    buffer_format(out, "    %s = json.loads(", name);
    text_add_json(out, text_trim(text_without_bom(json)));
    buffer_format(out, ")\n");
}

/* Appends the statements that make the run's inputs, and returns the arguments that pass them. */
static const char *write_inputs(buffer_t *out, const mended_run_t *run)
{
    bytes_t inputs = text_trim(run->inputs);
    bool is_list = inputs.size > 0 && inputs.data[0] == '[';
    write_value(out, "inputs", inputs.size > 0 ? inputs : bytes_of("{}"));
    if (!run->defaults.data)
        return is_list ? "*inputs" : "**inputs";
    write_value(out, "defaults", run->defaults);
    buffer_format(out,
                  "    free = list(inspect.signature(run).parameters)%s\n"
                  "    defaults = {name: defaults[name] for name in free if name in defaults}\n",
                  is_list ? "[len(inputs):]" : "");
    return is_list ? "*inputs, **defaults" : "**defaults | inputs";
}

void revision_write_test(buffer_t *out, bytes_t reflex, const mended_run_t *run)
{
    bool is_timed = run->outcome == OUTCOME_TIMEOUT;
    buffer_format(out,
                  "def " TEST_NAME "(%s):\n"
                  "    \"\"\"Run %" PRId64 " ended as `%s` on these inputs.\"\"\"\n"
                  "    import asyncio, contextlib, inspect, json, reflex_sandbox%s\n"
                  "    from reflexes.sandbox.%.*s import run\n\n",
                  run->id, is_timed ? "request" : "", run->id, outcome_name(run->outcome),
                  is_timed ? ", pytest, signal" : "", BYTES_FORMAT(reflex));
    const char *arguments = write_inputs(out, run);
    if (is_timed)
        buffer_format(out,
                      "    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(\"%s\"))\n"
                      "    request.addfinalizer(lambda: signal.alarm(0))\n"
                      "    signal.alarm(%.0f)\n",
                      STILL_RUNNING, fmax(round(run->wall_ms / 1000), 1));
    buffer_format(out,
                  "    with contextlib.suppress(reflex_sandbox.Reject):\n"
                  "        if inspect.iscoroutine(answer := run(%s)):\n"
                  "            asyncio.run(answer)\n",
                  arguments);
}

bytes_t revision_error_of(const mended_run_t *run)
{
    return run->outcome == OUTCOME_TIMEOUT ? bytes_of(STILL_RUNNING) : run->error_type;
}

static bool has_every_test(bytes_t drafted, bytes_t earlier)
{
    for (bytes_t line, head; bytes_split(&earlier, '\n', &line);) {
        const char *start = find(line, bytes_of("def test"));
        if (!start)
            continue;
        line = bytes_slice(line, start - line.data, SIZE_MAX);
        bytes_split(&(bytes_t){line.data, line.size}, '(', &head);
        if (!find(drafted, bytes_slice(line, 0, head.size + strlen("("))))
            return false;
    }
    return true;
}

/* Adds the tests, less any copy of `left_out`. */
static void add_tests(buffer_t *out, bytes_t tests, bytes_t left_out)
{
    CLEANUP(buffer_free) buffer_t kept = {0};
    for (const char *copy; left_out.size > 0 && (copy = find(tests, left_out));) {
        buffer_add(&kept, bytes_slice(tests, 0, copy - tests.data));
        tests = bytes_slice(tests, copy - tests.data + left_out.size, SIZE_MAX);
    }
    buffer_add(&kept, tests);
    bytes_t text = text_trim(text_without_bom(buffer_bytes(&kept)));
    if (text.size > 0)
        buffer_format(out, "%s%.*s\n", out->size > 0 ? "\n\n" : "", BYTES_FORMAT(text));
}

void revision_join_tests(buffer_t *out, bytes_t earlier, bytes_t drafted, bytes_t run_test)
{
    if (!drafted.data || !has_every_test(drafted, earlier))
        add_tests(out, earlier, run_test);
    add_tests(out, drafted, run_test);
    add_tests(out, run_test, BYTES_NONE);
}

void revision_sign(buffer_t *out, bytes_t source, int64_t build_id)
{
    for (bytes_t line; bytes_split(&source, '\n', &line);)
        if (!bytes_is(bytes_slice(line, 0, strlen(SIGNATURE)), SIGNATURE))
            buffer_format(out, "%.*s\n", BYTES_FORMAT(line));
    buffer_trim_newlines(out);
    buffer_format(out, "\n\n\n" SIGNATURE "%" PRId64 ".\n", build_id);
}

static const test_t *find_test(const task_t *task, int64_t run_id)
{
    const suite_report_t *report = task->report;
    CLEANUP(memory_free) char *name = string_format(TEST_NAME, run_id);
    return report ? test_results_find(&report->tests, name) : NULL;
}

const char *revision_doubt(const task_t *baseline, int64_t run_id, bytes_t error)
{
    const test_t *test = find_test(baseline, run_id);
    if (baseline->outcome == OUTCOME_MEMORY || baseline->outcome == OUTCOME_CRASHED)
        return NULL; /* Such a failure takes the whole suite with it. */
    if (!test || test->result == TEST_SKIPPED)
        return "could not be tried on the version that is revised";
    if (test->result == TEST_PASSED)
        return "passes on the version that is revised too";
    return find(bytes_of(test->detail), error) ? NULL : "fails in another way than the run did";
}

bool revision_is_mended(const task_t *tests, int64_t run_id)
{
    const test_t *test = find_test(tests, run_id);
    return test && test->result == TEST_PASSED;
}
