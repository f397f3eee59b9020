#include "rules/ci/merge.h"

#include "rules/bot/limits.h"

/* As timeout(1) has it, and as a shell reports SIGKILL. */
#define STATUS_TIMEOUT 124
#define STATUS_KILLED 137

typedef struct {
    merged_t merged;
    arena_t *arena;
    json_t *tests; /* They go by name, since every shard reports a file that cannot be collected. */
    bytes_t runtime;
    const char *collection;
    const char *doubt; /* Why a success would not show that every test passed, or NULL. */
} merging_t;

static void check_share(merging_t *self, const command_report_t *report)
{
    if (report->runner != RUNNER_PYTEST)
        self->doubt = "--shards splits a pytest suite, and this command ran none";
    else if (self->collection && !string_is(self->collection, report->collection))
        self->doubt = "the shards collected different tests, so some may not have run; give "
                      "parametrized tests ids that are the same each time";
    if (!self->collection)
        self->collection = report->collection;
}

static void add_report(merging_t *self, const command_report_t *report)
{
    merged_t *merged = &self->merged;
    ITEMS_EACH (test, report->tests)
        json_object_set_new(self->tests, test->name,
                            json_pack("{s:s, s:s, s:o, s:s?}", "name", test->name, "outcome",
                                      test_result_name(test->result), "wall_ms",
                                      figure_to_json(test->wall_ms), "detail", test->detail));
    /* A status of 0 does not outweigh a report that is failing, unfinished or unreadable. */
    bool is_overruled = report->why_not_passed && report->status == 0;
    merged->status = MAX(merged->status, is_overruled ? 1 : (int)report->status);
    if (is_overruled || report->why_unfinished || report->unreadable.count > 0)
        merged->reason = report->why_not_passed;
}

static void add_shard(merging_t *self, const task_t *shard, bool is_alone)
{
    const command_report_t *report = shard->report;
    if (shard->outcome == OUTCOME_TIMEOUT || shard->outcome == OUTCOME_MEMORY) {
        int status = shard->outcome == OUTCOME_TIMEOUT ? STATUS_TIMEOUT : STATUS_KILLED;
        self->merged.status = MAX(self->merged.status, status);
        self->merged.reason =
            arena_format(self->arena, "the command %.*s", BYTES_FORMAT(shard->error_message));
    } else if (!report || report->unusable) {
        self->merged.fault = arena_format(self->arena, "job %" PRId64 " has no result (%s): %.*s",
                                          shard->job_id, outcome_name(shard->outcome),
                                          BYTES_FORMAT(repository_why_unfinished(shard)));
    } else {
        if (!is_alone)
            check_share(self, report);
        add_report(self, report);
        self->runtime = shard->runtime;
    }
}

merged_t merge_shards(const tasks_t *tasks, arena_t *arena)
{
    merging_t self = {.arena = arena, .tests = arena_keep_json(arena, json_object())};
    bool is_alone = tasks_find(tasks, PURPOSE_SHARD)->round == 0;
    ITEMS_EACH (task, *tasks)
        if (bytes_is(task->purpose, PURPOSE_SHARD) && !self.merged.fault)
            add_shard(&self, task, is_alone);
    if (!self.merged.fault && self.merged.status == 0)
        self.merged.fault = self.doubt;
    if (self.merged.fault)
        return (merged_t){self.merged.fault};

    json_t *tests = json_array(), *test;
    const char *name;
    json_object_foreach (self.tests, name, test) {
        json_array_append(tests, test);
        const char *outcome = json_string_value(json_object_get(test, "outcome"));
        for (test_result_t result = 0; result < TEST_RESULT_COUNT; result++)
            self.merged.counts[result] += string_is(outcome, test_result_name(result));
    }
    self.merged.lists =
        arena_keep_json(arena, json_pack("{s:o, s:o}", "runtime", evidence_list(self.runtime, ' '),
                                         "tests", tests));
    return self.merged;
}
