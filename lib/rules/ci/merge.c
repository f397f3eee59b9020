#include "rules/ci/merge.h"

#include "base/text.h"
#include "rules/bot/limits.h"
#include "rules/ci/artifacts.h"
#include "rules/patch/test_name.h"

/* As timeout(1) has them, and as a shell reports SIGKILL. */
#define STATUS_TIMEOUT 124
#define STATUS_OWN_FAULT 125
#define STATUS_KILLED 137

/* The report's reason when it has nothing to add to the exit status. */
#define ONLY_THE_STATUS "the command ended with status "

/* The shards of one variant. */
typedef struct {
    merged_t merged;
    arena_t *arena;
    const char *name; /* It is NULL without a matrix. */
    json_t *tests; /* They go by name, since every shard reports a file that cannot be collected. */
    bytes_t runtime;
    const char *collection;
    const char *doubt;  /* Why a success would not show that every test passed, or NULL. */
    bool hides_failure; /* A shard ended with status 0, though some of its tests did not pass. */
} merging_t;

static void check_share(merging_t *self, const command_report_t *report)
{
    if (text_trim(bytes_of(report->collection)).size == 0)
        self->doubt = "--shards splits a suite whose runner can list its tests, such as pytest, "
                      "and this command ran none";
    else if (self->collection && !string_is(self->collection, report->collection))
        self->doubt = "the shards collected different tests, so some may not have run; give "
                      "parametrized tests ids that are the same each time";
    if (!self->collection)
        self->collection = report->collection;
}

static test_result_t result_of(const json_t *test)
{
    const char *outcome = json_string_value(json_object_get(test, "outcome"));
    test_result_t result = TEST_ERROR;
    while (result != TEST_ABSENT && !string_is(outcome, test_result_name(result)))
        result--;
    return result;
}

/* Returns whether any of the report's real tests did not pass. */
static bool add_tests(merging_t *self, const command_report_t *report)
{
    bool has_failure = false;
    ITEMS_EACH (test, report->tests) {
        has_failure |= test->result >= TEST_FAILED && !string_is(test->name, TEST_EXIT_STATUS);
        if (result_of(json_object_get(self->tests, test->name)) >= TEST_FAILED)
            continue; /* One shard's pass does not outweigh another's failure. */
        json_object_set_new(self->tests, test->name,
                            json_pack("{s:s, s:s?, s:s, s:o, s:s?}", "name", test->name, "variant",
                                      self->name, "outcome", test_result_name(test->result),
                                      "wall_ms", figure_to_json(test->wall_ms), "detail",
                                      test->detail));
    }
    return has_failure;
}

static void add_report(merging_t *self, const command_report_t *report)
{
    merged_t *merged = &self->merged;
    const char *why = report->why_not_passed;
    bool has_failure = add_tests(self, report);
    /* A status of 0 does not outweigh a report that is failing, unfinished or unreadable. */
    merged->status = MAX(merged->status, why && report->status == 0 ? 1 : (int)report->status);
    if (has_failure && !report->why_unfinished && report->unreadable.count == 0)
        self->hides_failure |= report->status == 0;
    else if (why && strncmp(why, ONLY_THE_STATUS, strlen(ONLY_THE_STATUS)) != 0)
        merged->reason = why;
}

static void add_shard(merging_t *self, const task_t *shard, bool is_alone)
{
    const command_report_t *report = shard->report;
    if (shard->outcome == OUTCOME_TIMEOUT || shard->outcome == OUTCOME_MEMORY) {
        int status = shard->outcome == OUTCOME_TIMEOUT ? STATUS_TIMEOUT : STATUS_KILLED;
        self->merged.status = MAX(self->merged.status, status);
        self->merged.reason =
            arena_format(self->arena, "the command %.*s", BYTES_FORMAT(shard->error_message));
    } else if (!report) {
        self->merged.fault =
            arena_format(self->arena, "job %" PRId64 " has no result (%s): %.*s", shard->job_id,
                         outcome_name(shard->outcome), BYTES_FORMAT(task_why_no_report(shard)));
    } else if (report->unusable) {
        self->merged.fault =
            arena_format(self->arena, "%s (job %" PRId64 ")", report->unusable, shard->job_id);
    } else {
        if (!is_alone)
            check_share(self, report);
        add_report(self, report);
        self->runtime = shard->runtime;
    }
}

/* Counts the variant's tests, and appends them to `tests`. The exit status is listed, but it is no
 * test. */
static void conclude(merging_t *self, json_t *tests)
{
    int64_t *counts = self->merged.counts;
    const char *name;
    json_t *test;
    json_object_foreach (self->tests, name, test) {
        json_array_append(tests, test);
        counts[result_of(test)] += !string_is(name, TEST_EXIT_STATUS);
    }
    int64_t bad = counts[TEST_FAILED] + counts[TEST_ERROR];
    if (self->hides_failure && !self->merged.reason)
        self->merged.reason =
            arena_format(self->arena, "%" PRId64 " of %" PRId64 " tests did not pass", bad,
                         bad + counts[TEST_PASSED] + counts[TEST_SKIPPED]);
    if (!self->merged.fault && self->merged.status == 0)
        self->merged.fault = self->doubt;
}

static json_t *describe(const merging_t *self)
{
    const merged_t *merged = &self->merged;
    return json_pack(
        "{s:s, s:i, s:s?, s:I, s:I, s:I, s:I, s:o}", "name", self->name, "status", merged->status,
        "reason", merged->reason, "passed", (json_int_t)merged->counts[TEST_PASSED], "failed",
        (json_int_t)merged->counts[TEST_FAILED], "errors", (json_int_t)merged->counts[TEST_ERROR],
        "skipped", (json_int_t)merged->counts[TEST_SKIPPED], "runtime",
        evidence_list(self->runtime, ' '));
}

static const char *with_name(const merging_t *self, const char *text)
{
    return self->name && text ? arena_format(self->arena, "%s: %s", self->name, text) : text;
}

static void add_variant(merged_t *run, const merging_t *variant)
{
    run->fault = with_name(variant, variant->merged.fault);
    run->status = MAX(run->status, variant->merged.status);
    if (!run->reason)
        run->reason = with_name(variant, variant->merged.reason);
    for (test_result_t result = 0; result < TEST_RESULT_COUNT; result++)
        run->counts[result] += variant->merged.counts[result];
    if (json_array_size(json_object_get(run->lists, "runtime")) == 0)
        json_object_set_new(run->lists, "runtime", evidence_list(variant->runtime, ' '));
    if (variant->name)
        json_array_append_new(json_object_get(run->lists, "variants"), describe(variant));
}

/* A pipeline must not go on as if it had its artifacts, so a run without them does not pass. */
static void add_artifacts(merged_t *run, artifacts_t artifacts, arena_t *arena)
{
    run->artifacts = artifacts.manifest;
    json_object_set(run->lists, "artifacts", artifacts.paths);
    if (!artifacts.why_refused)
        return;
    run->status = run->status ? run->status : STATUS_OWN_FAULT;
    run->reason = run->reason
                      ? arena_format(arena, "%s; and %s", run->reason, artifacts.why_refused)
                      : artifacts.why_refused;
}

merged_t merge_shards(const tasks_t *tasks, strings_t matrix, int64_t shards, arena_t *arena)
{
    merged_t run = {.lists = arena_keep_json(arena, json_pack("{s:[], s:[], s:[], s:[]}", "runtime",
                                                              "artifacts", "variants", "tests"))};
    for (size_t place = 0; place < MAX(matrix.count, 1); place++) {
        merging_t variant = {.arena = arena,
                             .name = matrix.count > 0 ? matrix.items[place] : NULL,
                             .tests = arena_keep_json(arena, json_object())};
        ITEMS_EACH (task, *tasks)
            if (bytes_is(task->purpose, PURPOSE_SHARD) && task->round / shards == (int64_t)place &&
                !variant.merged.fault)
                add_shard(&variant, task, shards == 1);
        conclude(&variant, json_object_get(run.lists, "tests"));
        add_variant(&run, &variant);
        if (run.fault)
            return (merged_t){run.fault};
    }
    add_artifacts(&run, artifacts_gather(tasks, matrix, shards, arena), arena);
    return run;
}
