#include "rules/ci/merge.h"

#include "base/tree.h"
#include "reports.h"

#define NO_MATRIX ((strings_t){0})

static json_t *tests_of(char letter, int64_t round)
{
    if (strchr("sbn", letter))
        return json_pack("[o]", test_entry("(exit status)", letter == 's' ? "passed" : "failed"));
    return json_pack("[o, o]",
                     test_entry(digits_of(round).text, strchr("fh", letter) ? "failed" : "passed"),
                     test_entry("a.py", letter == 'e' ? "error" : "skipped"));
}

/* A shard is a letter: p passes, f fails, 3 ends with that status, h hides a failure behind status
 * 0, c has collected other tests, s has only a status, n has found no tests, b fails to build, T
 * times out, M runs out of memory, R is refused, and U cannot be set up. Every shard with tests
 * also reports the same file, which is skipped, except that in e it has an error. */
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
    int status = letter == '3' ? 3 : letter == 'n' ? 5 : strchr("feb", letter) != NULL;
    const char *reason = letter == 'b'           ? "the build failed"
                         : strchr("feh", letter) ? "1 of 2 tests did not pass"
                                                 : "the command ended with status 3";
    task.report = report_of(arena, KIND_COMMAND,
                            json_pack("{s:b, s:s, s:[], s:i, s:s, s:s, s:n, s:o, s:s*}", "passed",
                                      strchr("pcs", letter) != NULL, "reason", reason, "unreadable",
                                      "status", status, "runner",
                                      strchr("sb", letter) ? "status" : "pytest", "collection",
                                      letter == 'c'          ? "other"
                                      : strchr("sb", letter) ? ""
                                                             : "same",
                                      "why_unfinished", "tests", tests_of(letter, round),
                                      "unusable", letter == 'U' ? "the set-up failed" : NULL));
    return task;
}

static tasks_t shards_of(const char *letters, arena_t *arena)
{
    tasks_t tasks = {arena_alloc(arena, strlen(letters), sizeof(task_t)), strlen(letters)};
    for (size_t i = 0; i < tasks.count; i++)
        tasks.items[i] = shard_of(letters[i], (int64_t)i, arena);
    return tasks;
}

TEST(test_merging)
{
    static const struct {
        const char *shards;
        int status, passed, failed, errors, skipped;
        const char *reason, *fault;
    } rows[] = {
        {"p", 0, 1, 0, 0, 1},
        {"s", 0},
        {"n", 5},
        {"bb", 1, .reason = "the build failed"},
        {"ppp", 0, 3, 0, 0, 1},
        {"pf", 1, 1, 1, 0, 1},
        {"ep", 1, 2, 0, 1, 0},
        {"3f", 3, 1, 1, 0, 1},
        {"hph", 1, 1, 2, 0, 1, "2 of 4 tests did not pass"},
        {"pT", 124, 1, 0, 0, 1, "the command hit a limit"},
        {"MT", 137, .reason = "the command hit a limit"},
        {"fc", 1, 1, 1, 0, 1},
        {"pc", .fault = "collected different tests"},
        {"ss", .fault = "ran none"},
        {"fR", .fault = "job 2 has no result (refused)"},
        {"fU", .fault = "the set-up failed (job 2)"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        tasks_t tasks = shards_of(row->shards, &arena);
        merged_t merged = merge_shards(&tasks, NO_MATRIX, (int64_t)tasks.count, &arena);
        expect_int(row->shards, merged.fault != NULL, row->fault != NULL);
        if (row->fault) {
            expect_mention(row->shards, merged.fault, row->fault);
            continue;
        }
        expect_int(row->shards, merged.status, row->status);
        expect_bytes(row->shards, bytes_of(merged.reason), bytes_of(row->reason));
        expect_int(row->shards, merged.counts[TEST_PASSED], row->passed);
        expect_int(row->shards, merged.counts[TEST_FAILED], row->failed);
        expect_int(row->shards, merged.counts[TEST_ERROR], row->errors);
        expect_int(row->shards, merged.counts[TEST_SKIPPED], row->skipped);
    }
}

static int status_of(const merged_t *merged, size_t variant)
{
    const json_t *own = json_array_get(json_object_get(merged->lists, "variants"), variant);
    return (int)json_integer_value(json_object_get(own, "status"));
}

/* The first two shards are the variant old's, and the others are new's. */
TEST(test_variants_are_kept_apart)
{
    static const struct {
        const char *shards;
        int of_old, of_new, tests;
        const char *reason, *fault;
    } rows[] = {
        {"ppcc", 0, 0, 6},
        {"pfpp", 1, 0, 6},
        {"pfTp", 1, 124, 5, "new: the command hit a limit"},
        {"pfpc", .fault = "new: the shards collected different tests"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        tasks_t tasks = shards_of(row->shards, &arena);
        merged_t merged =
            merge_shards(&tasks, (strings_t){(const char *[]){"old", "new"}, 2}, 2, &arena);
        if (row->fault) {
            expect_mention(row->shards, merged.fault, row->fault);
            continue;
        }
        expect_int(row->shards, status_of(&merged, 0), row->of_old);
        expect_int(row->shards, status_of(&merged, 1), row->of_new);
        expect_int(row->shards, merged.status, MAX(row->of_old, row->of_new));
        expect_int(row->shards, (int)json_array_size(json_object_get(merged.lists, "tests")),
                   row->tests);
        expect_bytes(row->shards, bytes_of(merged.reason), bytes_of(row->reason));
    }
}

/* Each shard says that it has one artifact, and has kept the file `kept`. */
TEST(test_artifacts)
{
    static const struct {
        const char *kept, *matrix[2];
        int shards;
        const char *paths, *refusal;
    } rows[] = {
        {"artifacts/dist/a", {0}, 1, "[\"dist/a\"]"},
        {"artifacts/a", {0}, 2, "[\"shard-1/a\",\"shard-2/a\"]"},
        {"artifacts/a",
         {"python=3.11", "go=1, make all!"},
         1,
         "[\"python=3.11/a\",\"go=1-make-all/a\"]"},
        {"artifacts/a", {"../../x", ".git"}, 1, "[\"x/a\",\"git/a\"]"},
        {"artifacts/a", {"a b", "A/b"}, 1, "[\"1-a-b/a\",\"2-A-b/a\"]"},
        {"artifacts/a", {"é", "b"}, 1, "[\"1-/a\",\"2-b/a\"]"},
        {"artifacts/x/.Git/config", {0}, 1, "[]", "only 0 of the 1"},
        {"artifacts/../a", {0}, 1, "[]", "only 0 of the 1"},
        {"bytecode", {0}, 1, "[]", "REFLEX_ARTIFACTS_MB"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        CLEANUP(buffer_free) buffer_t manifest = {0};
        strings_t matrix = {(const char **)row->matrix, row->matrix[0] ? 2 : 0};
        tasks_t tasks = shards_of(matrix.count + row->shards > 1 ? "pp" : "p", &arena);
        command_report_t report = {.collection = "same", .artifact_count = 1};
        tree_add(&manifest, bytes_of(row->kept), BYTES("content"));
        ITEMS_EACH (task, tasks) {
            task->files = buffer_bytes(&manifest);
            task->report = &report;
        }
        merged_t merged = merge_shards(&tasks, matrix, row->shards, &arena);
        expect_bytes(row->kept, arena_json_text(&arena, json_object_get(merged.lists, "artifacts")),
                     bytes_of(row->paths));
        expect_int(row->kept, merged.status, row->refusal ? 125 : 0);
        expect_int(row->kept, merged.artifacts.size == 0, row->refusal != NULL);
        if (row->refusal)
            expect_mention(row->kept, merged.reason, row->refusal);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_merging),
        cmocka_unit_test(test_variants_are_kept_apart),
        cmocka_unit_test(test_artifacts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
