#include "rules/ci/merge.h"

#include "reports.h"

/* A shard is a letter: p passes, f fails, 3 ends with that status, h hides a failure behind status
 * 0, c has collected other tests, s has only a status, T times out, M runs out of memory, and R is
 * refused. Every shard with pytest also reports the same file as skipped. */
static task_t shard_of(char letter, int64_t round, arena_t *arena)
{
    task_t task = {round + 1,      KIND_COMMAND,          .purpose = BYTES(PURPOSE_SHARD),
                   .round = round, .outcome = OUTCOME_OK, .error_message = BYTES("hit a limit")};
    if (strchr("TMR", letter)) {
        task.outcome = letter == 'T'   ? OUTCOME_TIMEOUT
                       : letter == 'M' ? OUTCOME_MEMORY
                                       : OUTCOME_REFUSED;
        return task;
    }
    bool fails = letter == 'f' || letter == 'h';
    json_t *own = test_entry(digits_of(round).text, fails ? "failed" : "passed");
    task.report = report_of(arena, KIND_COMMAND,
                            json_pack("{s:b, s:s, s:[], s:i, s:s, s:s, s:n, s:[o, o]}", "passed",
                                      !fails && letter != '3', "reason", "a test failed",
                                      "unreadable", "status", letter == '3' ? 3 : letter == 'f',
                                      "runner", letter == 's' ? "status" : "pytest", "collection",
                                      letter == 'c' ? "other" : "same", "why_unfinished", "tests",
                                      own, test_entry("a.py", "skipped")));
    return task;
}

TEST(test_merging)
{
    static const struct {
        const char *shards;
        int status, passed, failed;
        const char *reason, *fault;
    } rows[] = {
        {"p", 0, 1},
        {"s", 0, 1},
        {"ppp", 0, 3},
        {"pf", 1, 1, 1},
        {"3f", 3, 1, 1},
        {"ph", 1, 1, 1, "a test failed"},
        {"pT", 124, 1, 0, "the command hit a limit"},
        {"MT", 137, 0, 0, "the command hit a limit"},
        {"fc", 1, 1, 1},
        {"pc", .fault = "collected different tests"},
        {"ss", .fault = "ran none"},
        {"fR", .fault = "job 2 has no result (refused)"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        task_t shards[3];
        tasks_t tasks = {shards};
        for (; row->shards[tasks.count]; tasks.count++)
            shards[tasks.count] = shard_of(row->shards[tasks.count], (int64_t)tasks.count, &arena);
        merged_t merged = merge_shards(&tasks, &arena);
        expect_int(row->shards, merged.fault != NULL, row->fault != NULL);
        if (row->fault) {
            expect_mention(row->shards, merged.fault, row->fault);
            continue;
        }
        expect_int(row->shards, merged.status, row->status);
        expect_bytes(row->shards, bytes_of(merged.reason), bytes_of(row->reason));
        expect_int(row->shards, merged.counts[TEST_PASSED], row->passed);
        expect_int(row->shards, merged.counts[TEST_FAILED], row->failed);
        expect_int(row->shards, merged.counts[TEST_SKIPPED], row->passed + row->failed > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_merging)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
