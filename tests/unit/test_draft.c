#include "rules/model/draft.h"

#include "rules/model/revision.h"
#include "unit.h"

#define SOURCE "def run(): pass\n"
#define TESTS "def test_a(): run()\n"
#define BLOCK(text) "```python\n" text "```\n"

TEST(test_names)
{
    static const char *const rows[][2] = {
        {"Count the vowels in a text", "count_vowels_text"},
        {"one two three four five", "one_two_three_four"},
        {"2 times ../x", "times_x"},
        {"json", "json_reflex"},
        {"计算", "reflex"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(memory_free) char *name = draft_name(bytes_of((*row)[0]));
        expect_bytes((*row)[0], bytes_of(name), bytes_of((*row)[1]));
        expect((*row)[0], draft_can_import(name));
    }
    assert_false(draft_can_import("a-b") || draft_can_import("1a"));
}

TEST(test_reading)
{
    static const struct {
        const char *name, *answer, *source;
    } rows[] = {
        {"plain", "Here:\n" BLOCK(SOURCE) "and\n" BLOCK(TESTS), SOURCE},
        {"tests first", BLOCK(TESTS) BLOCK(SOURCE), SOURCE},
        {"the last counts", BLOCK("def run(old)\n") BLOCK(SOURCE) BLOCK(TESTS), SOURCE},
        {"a fence inside", "````\n" SOURCE "```\n````\n" BLOCK(TESTS), SOURCE "```\n"},
        {"in a list", "1. Module:\n   ```\n   " SOURCE "   ```\n" BLOCK(TESTS), SOURCE},
        {"an outline after", BLOCK("#dangerous\n" SOURCE) BLOCK(TESTS) BLOCK(SOURCE),
         "#dangerous\n" SOURCE},
        {"CRLF", "```\r\n" SOURCE "```\r\n" BLOCK(TESTS), SOURCE},
        {"cut short", BLOCK(SOURCE) "```\n" TESTS, NULL},
        {"one block", BLOCK(SOURCE TESTS), NULL},
        {"nothing", "", NULL},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(draft_free) draft_t draft = draft_read(bytes_of(row->answer));
        expect(row->name, !draft.problem == !!row->source);
        if (row->source) {
            expect_bytes(row->name, buffer_bytes(&draft.source), bytes_of(row->source));
            expect_bytes(row->name, buffer_bytes(&draft.tests), bytes_of(TESTS));
        }
    }
}

TEST(test_files)
{
    static const struct {
        const char *name, *block, *content;
        bool has_problem;
    } rows[] = {
        {"a helper", BLOCK("# file: a.py\nx = 1\n"), "x = 1\n"},
        {"a helper with its own run", BLOCK("# file: a.py\r\ndef run(): 1\n"), "def run(): 1\n"},
        {"the tests, marked", BLOCK("# file: a.py\n" TESTS), NULL},
        {"outside", BLOCK("# file: ../a.py\n"), NULL, true},
        {"twice", BLOCK("# file: a.py\n1\n") BLOCK("# file: a.py\n2\n"), "1\n", true},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(memory_free)
        char *answer = string_format(BLOCK(SOURCE) BLOCK(TESTS) "%s", row->block);
        CLEANUP(draft_free) draft_t draft = draft_read(bytes_of(answer));
        expect_int(row->name, !!draft.problem, row->has_problem);
        expect_bytes(row->name, buffer_bytes(&draft.source), bytes_of(SOURCE));
        expect_bytes(row->name, source_files_find(&draft.files, "a.py"), bytes_of(row->content));
    }
}

TEST(test_joining_tests)
{
#define EDITED "def test_a(): run(1)\n"
#define LONGER "def test_ab(): run()\n"
#define OF_RUN "def test_run_1(): run()\n"
    static const struct {
        const char *name, *earlier, *drafted, *joined;
    } rows[] = {
        {"no earlier suite", NULL, TESTS, TESTS "\n\n" OF_RUN},
        {"no draft yet", TESTS, NULL, TESTS "\n\n" OF_RUN},
        {"an edited test", TESTS, EDITED, EDITED "\n\n" OF_RUN},
        {"a test left out", TESTS, LONGER, TESTS "\n\n" LONGER "\n\n" OF_RUN},
        {"a copy of the run's", NULL, OF_RUN TESTS, TESTS "\n\n" OF_RUN},
        {"a BOM", "\xef\xbb\xbf" TESTS, NULL, TESTS "\n\n" OF_RUN},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t out = {0};
        revision_join_tests(&out, bytes_of(row->earlier), bytes_of(row->drafted), BYTES(OF_RUN));
        expect_bytes(row->name, buffer_bytes(&out), bytes_of(row->joined));
    }
}

TEST(test_a_source_names_only_its_last_build)
{
    CLEANUP(buffer_free) buffer_t first = {0};
    CLEANUP(buffer_free) buffer_t second = {0};
    revision_sign(&first, BYTES(SOURCE), 7);
    revision_sign(&second, buffer_bytes(&first), 9);
    expect_bytes("signed twice", buffer_bytes(&second),
                 BYTES(SOURCE "\n\n# Revised by the model in build 9.\n"));
}

TEST(test_any_answer_gives_parts_of_itself)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        CLEANUP(buffer_free) buffer_t answer = {0};
        buffer_add(&answer, bytes_of(BLOCK(SOURCE) BLOCK(TESTS)));
        for (int i = 0; i < round % 4; i++)
            mutate(&answer, &seed);
        CLEANUP(memory_free) char *copy = exact_copy(buffer_bytes(&answer));
        CLEANUP(draft_free) draft_t draft = draft_read((bytes_t){copy, answer.size});
        expect(round_name(round),
               draft.problem || draft.source.size + draft.tests.size < answer.size);
    }
}

TEST(test_judging)
{
    static const struct {
        outcome_t outcome;
        const char *report, *problem;
    } rows[] = {
        {OUTCOME_OK, "{\"passed\": true, \"imported\": true, \"tests\": []}", ""},
        {OUTCOME_OK, "{\"passed\": true, \"imported\": false, \"tests\": []}",
         "the tests never import the module"},
        {OUTCOME_OK, "{\"passed\": true}",
         "the tests' run ended as `ok`: its report cannot be read"},
        {OUTCOME_TIMEOUT, "", "the tests' run ended as `timeout`: why"},
        {OUTCOME_OK,
         "{\"passed\": false, \"reason\": \"r\", \"tests\": ["
         "{\"name\": \"a\", \"outcome\": \"passed\", \"detail\": null},"
         " {\"name\": \"b\", \"outcome\": \"failed\", \"detail\": \"d\"}]}",
         "r\n\nb\nd"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        task_t tests = {.outcome = row->outcome, .error_message = BYTES("why")};
        tests.report = report_decode(KIND_TEST, bytes_of(row->report), &arena, &(const char *){0});
        CLEANUP(buffer_free) buffer_t problem = {0};
        draft_judge(&tests, &problem);
        expect_bytes(row->report, buffer_bytes(&problem), bytes_of(row->problem));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names),
        cmocka_unit_test(test_reading),
        cmocka_unit_test(test_files),
        cmocka_unit_test(test_joining_tests),
        cmocka_unit_test(test_a_source_names_only_its_last_build),
        cmocka_unit_test(test_any_answer_gives_parts_of_itself),
        cmocka_unit_test(test_judging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
