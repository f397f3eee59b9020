#include "rules/patch/task/hidden.h"

#include "base/tree.h"
#include "rules/patch/task/lookup.h"
#include "rules/patch/test_files.h"
#include "rules/patch/test_name.h"

/* The view hidden_attempt knows an attempt by the first of these. */
#define ON_PATCHED "hidden_patched"
#define ON_BASE "hidden_base"

#define HIDDEN_FOLDER GIVEN_FOLDER "hidden/"
#define UNMET_LISTED_MAX 100
#define REASON_BYTES_MAX 1000

typedef struct {
    const command_report_t *run;
    json_t *own_tests; /* Names that stand for the tests in the task's files, if those are known. */
    json_t *aliases;   /* The name of a test, by the first line of its docstring. */
    json_t *changed;   /* The functions that the patch changes. */
    json_t *reached;   /* The functions that each test has entered. */
} hidden_report_t;

const void *hidden_report_decode(decoding_t *decoding, json_t *json)
{
    hidden_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    report->run = command_report_decode(decoding, json);
    decode_unpack(decoding, json, "{s:o, s:o, s:o, s?o}", "own_tests", &report->own_tests,
                  "aliases", &report->aliases, "changed", &report->changed, "reached",
                  &report->reached);
    decode_strings(decoding, report->own_tests);
    decode_strings(decoding, report->changed);
    return report;
}

static int give_file(void *manifest, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    CLEANUP(memory_free) char *given = string_format(HIDDEN_FOLDER "files/%s", path);
    tree_add(manifest, bytes_of(given), payload);
    return 0;
}

static bytes_t with_tests(arena_t *arena, bytes_t files, const hidden_task_t *task)
{
    buffer_t manifest = {0};
    buffer_add(&manifest, files);
    fault_t unused; /* The manifest was checked when the task was added. */
    if (task->diff.data)
        tree_add(&manifest, bytes_of(HIDDEN_FOLDER "patch"), task->diff);
    else
        tree_each(task->manifest, give_file, &manifest, &unused);
    return arena_keep_buffer(arena, &manifest);
}

/* It is absent if all of the job's results are there. */
static bytes_t why_unfinished(const task_t *job)
{
    const hidden_report_t *report = job->report;
    if (!report)
        return bytes_of(outcome_name(job->outcome));
    if (report->run->unreadable.count > 0)
        return bytes_of(report->run->unreadable.items[0]);
    return bytes_of(report->run->unusable ? report->run->unusable : report->run->why_unfinished);
}

/* A later round of the base's job takes the place of the one in the cache. */
static void order_on(const facts_t *facts, ruling_t *ruling, which_tree_t tree, int64_t round,
                     json_t *more)
{
    const hidden_task_t *task = &facts->patch->hidden_task;
    json_t *names = json_copy(task->must_pass);
    json_array_extend(names, task->keep_passing);
    /* The cache's key leaves out a job's files, so the inputs have the task's id. */
    json_t *inputs = json_pack("{s:I, s:o, s:O, s:s?}", "task", (json_int_t)task->id, "names",
                               names, "command", patch_term(facts->patch, "test_command"), "build",
                               patch_variant(facts, tree)->build);
    json_object_update(inputs, more);
    job_spec_t job = patch_job(facts, ruling, KIND_HIDDEN_TESTS, tree, inputs);
    job.mounts.files = with_tests(&ruling->arena, job.mounts.files, task);
    job.audience = (audience_t){AUDIENCE_OPERATORS};
    job.cache = tree == TREE_PATCHED ? CACHE_NEVER : round > 0 ? CACHE_RENEW : CACHE_USE;
    ruling_order(ruling, (order_t){tree == TREE_BASE ? ON_BASE : ON_PATCHED, job, round});
}

static bool awaits_the_suite(const facts_t *facts)
{
    ITEMS_EACH (file, facts->patch->files)
        if (test_files_may_be_code(facts, file))
            return !facts->verdicts[CHECK_tests].verdict;
    return false;
}

/* The hidden tests get the base's version of any helper or fixture that the patch has changed. */
void hidden_order(const facts_t *facts, ruling_t *ruling)
{
    const task_t *earlier = tasks_find(&facts->tasks, ON_BASE);
    bool is_stale = earlier && earlier->is_cached && why_unfinished(earlier).data;
    if (!facts->patch->hidden_task.id || (earlier && !is_stale) || awaits_the_suite(facts))
        return;
    json_auto_t *patched = json_pack("{s:[], s:[]}", "restore", "code");
    ITEMS_EACH (file, facts->patch->files) {
        const char *path = file->survey->path;
        if ((file->role == PATH_TEST && test_files_has(facts, file)) ||
            paths_match("conftest.py", path))
            json_array_append_new(json_object_get(patched, "restore"), json_string(path));
        else if (paths_match("*.py", path) && !file->survey->is_added)
            json_array_append_new(json_object_get(patched, "code"), json_string(path));
    }
    json_auto_t *base = json_pack("{s:O}", "watch", json_object_get(patched, "code"));
    if (!earlier)
        order_on(facts, ruling, TREE_PATCHED, 0, patched);
    order_on(facts, ruling, TREE_BASE, earlier ? earlier->round + 1 : 0, base);
}

/* Both ends come before any code of the tree has met the hidden tests. */
static bool never_started(const task_t *job)
{
    const hidden_report_t *report = job ? job->report : NULL;
    return job && (job->outcome == OUTCOME_REFUSED || (report && report->run->unusable));
}

bool hidden_could_not_start(const facts_t *facts)
{
    return never_started(tasks_find(&facts->tasks, ON_PATCHED)) ||
           never_started(tasks_find(&facts->tasks, ON_BASE));
}

/* A bot may bring about a lost job. On a base of its own, it may also keep one job from starting
 * while it times the other. */
bool hidden_returns_attempt(const facts_t *facts)
{
    bool is_trusted = patch_has_trusted_base(facts->patch);
    ITEMS_EACH (job, facts->tasks)
        if (job->kind == KIND_HIDDEN_TESTS && !job->is_cached &&
            (job->retries > 0 || job->outcome == OUTCOME_LOST ||
             (!is_trusted && !never_started(job))))
            return false;
    return hidden_could_not_start(facts);
}

static const hidden_report_t *finished_report(const facts_t *facts, const char *purpose)
{
    const task_t *job = tasks_find(&facts->tasks, purpose);
    return job && !why_unfinished(job).data ? job->report : NULL;
}

/* If it is not known which tests are the task's, none of the run may fail, and one must pass. */
static json_t *unmet_of_all(const test_results_t *tests)
{
    json_t *unmet = json_array();
    bool has_pass = test_results_count(tests, TEST_PASSED) > 0;
    ITEMS_EACH (test, *tests)
        if (test->result != TEST_PASSED && (test->result != TEST_SKIPPED || !has_pass))
            json_array_append_new(unmet, test_lookup_describe(test->name, test));
    if (tests->count == 0)
        json_array_append_new(unmet, test_lookup_describe("any test", NULL));
    return unmet;
}

static bool is_skipped_on_both(const json_t *unmet, const hidden_report_t *base)
{
    const char *name = json_string_value(json_object_get(unmet, "test"));
    return string_is(json_string_value(json_object_get(unmet, "outcome")),
                     test_result_name(TEST_SKIPPED)) &&
           base && test_results_get(&base->run->tests, name) == TEST_SKIPPED;
}

/* An exit status does not show which tests ran. If it fails on the base, the task's have. */
static json_t *find_unmet(const hidden_task_t *task, const hidden_report_t *report,
                          const hidden_report_t *base)
{
    bool is_named = json_array_size(task->must_pass) + json_array_size(task->keep_passing) > 0;
    if (!is_named && (json_array_size(report->own_tests) == 0 ||
                      (report->run->runner == RUNNER_STATUS && base && base->run->status != 0)))
        return unmet_of_all(&report->run->tests);
    CLEANUP(test_lookup_destroy)
    test_lookup_t *lookup = test_lookup_new(&report->run->tests, report->aliases);
    json_t *unmet = test_lookup_unmet(lookup, is_named ? task->must_pass : report->own_tests);
    json_auto_t *others = test_lookup_unmet(lookup, task->keep_passing);
    for (size_t i = 0; i < json_array_size(others); i++)
        if (!is_skipped_on_both(json_array_get(others, i), base))
            json_array_append(unmet, json_array_get(others, i));
    return unmet;
}

static json_t *passes_on_base(const hidden_task_t *task, const hidden_report_t *base)
{
    json_auto_t *unmet = base ? find_unmet(task, base, base) : NULL;
    return base ? json_boolean(json_array_size(unmet) == 0) : json_null();
}

json_t *hidden_result(const facts_t *facts)
{
    const task_t *job = tasks_find(&facts->tasks, ON_PATCHED);
    const task_t *base_job = tasks_find(&facts->tasks, ON_BASE);
    if (!job || !base_job || job->outcome == OUTCOME_LOST || job->outcome == OUTCOME_CANCELLED ||
        hidden_could_not_start(facts))
        return NULL;
    const hidden_task_t *task = &facts->patch->hidden_task;
    const hidden_report_t *report = finished_report(facts, ON_PATCHED);
    const hidden_report_t *base = finished_report(facts, ON_BASE);
    json_t *unmet = report ? find_unmet(task, report, base) : json_array();
    size_t count = json_array_size(unmet);
    while (json_array_size(unmet) > UNMET_LISTED_MAX)
        json_array_remove(unmet, json_array_size(unmet) - 1);
    CLEANUP(buffer_free) buffer_t reason = {0};
    if (!report)
        buffer_format(&reason, "the tests did not finish (job %" PRId64 "): %.*s", job->job_id,
                      BYTES_FORMAT(why_unfinished(job)));
    else if (count > 0)
        buffer_format(&reason, "%zu test%s did not pass", PLURAL(count));
    return json_pack("{s:b, s:o, s:o, s:o, s:I, s:I}", "passed", !reason.data, "reason",
                     evidence_text(buffer_bytes(&reason), REASON_BYTES_MAX), "unmet", unmet,
                     "passed_on_base", passes_on_base(task, base), "job", (json_int_t)job->job_id,
                     "base_job", (json_int_t)base_job->job_id);
}

/* If the test has failed on the base, adds the functions that it entered as keys of `entered`. */
static void note_entered(json_t *entered, const hidden_report_t *base, const test_t *test)
{
    if (test->result != TEST_FAILED && test->result != TEST_ERROR)
        return;
    const json_t *functions = json_object_get(base->reached, test->name);
    bytes_t whole = test_name_function(test->name); /* A subtest is a part of its test. */
    if (!functions)
        functions = json_object_getn(base->reached, whole.data, whole.size);
    for (size_t i = 0; i < json_array_size(functions); i++)
        json_object_set(entered, json_string_value(json_array_get(functions, i)), json_true());
}

/* Only the required tests count, and only the base's run is read. The patched code could signal
 * through any test that it is free to pass or to fail. */
static json_t *entered_on_base(const hidden_task_t *task, const hidden_report_t *base)
{
    json_t *entered = json_object();
    json_auto_t *names = json_copy(task->must_pass);
    json_array_extend(names, task->keep_passing);
    if (json_array_size(names) == 0)
        json_array_extend(names, base->own_tests);
    if (json_array_size(names) == 0)
        ITEMS_EACH (test, base->run->tests)
            note_entered(entered, base, test);
    CLEANUP(test_lookup_destroy)
    test_lookup_t *lookup = test_lookup_new(&base->run->tests, base->aliases);
    for (size_t i = 0; i < json_array_size(names); i++) {
        found_tests_t found = test_lookup_find(lookup, json_string_value(json_array_get(names, i)));
        ITEMS_EACH (test, found)
            note_entered(entered, base, *test);
    }
    return entered;
}

json_t *hidden_claims(const facts_t *facts)
{
    json_auto_t *result = hidden_result(facts);
    if (!json_is_true(json_object_get(result, "passed")))
        return json_object();
    /* A base that the bot chose could spell out the hidden tests in the functions that it enters.
     */
    if (!patch_has_trusted_base(facts->patch))
        return json_pack("{s:b}", "claims_all", true);
    const hidden_report_t *base = finished_report(facts, ON_BASE);
    const json_t *changed = finished_report(facts, ON_PATCHED)->changed;
    json_auto_t *entered = base ? entered_on_base(&facts->patch->hidden_task, base) : NULL;
    json_t *claimed = json_array();
    for (size_t i = 0; i < json_array_size(changed); i++)
        if (json_object_get(entered, json_string_value(json_array_get(changed, i))))
            json_array_append(claimed, json_array_get(changed, i));
    return json_pack("{s:o}", "claimed", claimed);
}
