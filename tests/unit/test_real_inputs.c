#include "rules/promotion/facts.h"
#include "rules/promotion/reports.h"

#include "unit.h"

#define RUN_ID 7
#define SERVING_SOURCE 10

/* How the jobs of a replay of one input end, and what the stage must make of that. */
typedef struct {
    const char *name;
    const char *before, *after; /* An output, or NULL for an exception. */
    const char *reports[2];     /* Of each round's comparison, or NULL if that job breaks. */
    verdict_t verdict;
    int64_t jobs;
    bool has_passed, is_rolled_back;
} replay_row_t;

static task_t finish(const replay_row_t *row, const order_t *order, arena_t *arena)
{
    task_t task = {.kind = order->job.kind,
                   .check = BYTES("replay"),
                   .purpose = bytes_of(order->purpose),
                   .label = order->label,
                   .round = order->round};
    const char *output = task.kind == KIND_COMPARISON ? row->reports[order->round - 1]
                         : order->job.mounts.source_id == SERVING_SOURCE ? row->before
                                                                         : row->after;
    task.outcome = output ? OUTCOME_OK : OUTCOME_ERROR;
    task.output = bytes_of(output);
    if (output)
        task.report = report_decode(task.kind, task.output, arena, &task.report_flaw);
    return task;
}

TEST(test_the_stage)
{
#define SAME "{\"differences\":[],\"unsteady\":[]}"
#define UNSTEADY "{\"differences\":[],\"unsteady\":[7]}"
#define DIFFERS \
    "{\"differences\":[{\"run\":7,\"place\":\"output\",\"before\":\"1\",\"after\":\"2\"}]," \
    "\"unsteady\":[]}"
    static const replay_row_t rows[] = {
        {"equal answers need no comparison", "1", "1", {0}, VERDICT_PASSED, 2},
        {"chance", "1", "2", {SAME}, VERDICT_PASSED, 6},
        {"rarer chance", "1", "2", {DIFFERS, SAME}, VERDICT_PASSED, 20},
        {"a difference", "1", "2", {DIFFERS, DIFFERS}, VERDICT_WAITING, 20},
        {"a broken comparison", "1", "2", {0}, VERDICT_WAITING, 6},
        {"a report that lacks a key", "1", "2", {"{}"}, VERDICT_WAITING, 6},
        {"a bad input", NULL, "2", {0}, VERDICT_SKIPPED, 2},
        {"an answer only in production", NULL, "2", {0}, VERDICT_WAITING, 2, true},
        {"an unsteady serving version", "1", "2", {UNSTEADY}, VERDICT_WAITING, 6, true},
        {"a rollback meanwhile", "1", "1", {0}, VERDICT_PASSED, 4, .is_rolled_back = true},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        real_run_t run = {RUN_ID, BYTES("[1]"), .has_passed = row->has_passed};
        promotion_facts_t version = {.replay = {1, .runs = {&run, 1}}};
        version.replay.serving = (sealed_version_t){BYTES("1.1.0"), .mounts = {1, SERVING_SOURCE}};
        task_t tasks[32];
        facts_t facts = {{tasks}, .promotion = &version};
        verdict_t verdict = VERDICT_NONE;
        while (!verdict) {
            CLEANUP(ruling_free) ruling_t ruling = {0};
            stage_replay(&facts, &ruling);
            verdict = ruling.verdict;
            ITEMS_EACH (order, ruling.orders) {
                const kind_traits_t *kind = &kinds[order->job.kind];
                expect(row->name, facts.tasks.count < ARRAY_LEN(tasks));
                expect(row->name, kind->is_sealed || !kind->executes);
                expect(row->name, order->job.audience.kind == AUDIENCE_OPERATORS);
                tasks[facts.tasks.count++] = finish(row, order, &arena);
            }
            if (row->is_rolled_back)
                version.replay.serving.label = BYTES("1.0.0");
        }
        expect_int(row->name, verdict, row->verdict);
        expect_int(row->name, facts.tasks.count, row->jobs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_stage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
