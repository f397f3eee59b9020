#include "reports.h"
#include "rules/patch/task/definition.h"
#include "rules/patch/task/lookup.h"

static const char *const suite[] = {
    "tests/test_cart.py::TestCart::test_add[1-2]",
    "tests/test_cart.py::TestCart::test_add[a b]",
    "tests/test_cart.py::TestCart::test_add_all",
    "tests/test_cart.py::test_pay",
    "old/tests/test_cart.py::test_pay",
    "tests/test_pay.py::test_cart",
    "tests/test_pay.py::test_path[/tmp/a/b.txt]",
    "example.org/shop::TestAdd",
    "example.org/shop::TestAdd/empty",
    "app/[id]/a.test.js::cart::adds (at once)",
};

static test_results_t results_of(arena_t *arena, const char *const *names, size_t count)
{
    json_auto_t *entries = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(entries, test_entry(names[i], "passed"));
    return test_results_decode(&(decoding_t){arena}, entries);
}

TEST(test_what_a_name_stands_for)
{
    static const struct {
        const char *name, *places;
    } rows[] = {
        {"tests/test_cart.py::TestCart::test_add[1-2]", "0"},
        {"tests/test_cart.py::TestCart::test_add", "01"},
        {"./tests/test_cart.py::TestCart::test_add", "01"},
        {"tests\\test_cart.py::TestCart::test_add", "01"},
        {"test_add", "01"},
        {"test_add[1-2]", "0"},
        {"test_add[1]", ""},
        {"test_add[a", "1"},
        {"test_ad", ""},
        {"add", ""},
        {"TestCart", "012"},
        {"TestCart.test_add_all", "2"},
        {"tests/test_cart.py::test_pay", "3"},
        {"test_pay", "34"},
        {"test_pay.py", "56"},
        {"tests/test_cart.py", "0123"},
        {"tests/", "012356"},
        {"tests/test_cart.py::test_add", ""},
        {"tests.test_cart.TestCart.test_add_all", "2"},
        {"test_add_all (test_cart.TestCart)", "2"},
        {"test_add_all (tests.test_cart.TestCart.test_add_all)", "2"},
        {"test_add (test_cart.TestCart) (size=1)", "01"},
        {"test_add_all (other.TestCart)", ""},
        {"Adds them all.", "2"},
        {"test_path[/b.txt]", "6"},
        {"TestAdd", "7"},
        {"TestAdd/empty", "8"},
        {"app/[id]/a.test.js::cart::adds (at once)", "9"},
        {"app/[id]/a.test.js", "9"},
        {"", ""},
        {"::", ""},
        {"[", ""},
    };
    CLEANUP(arena_free) arena_t arena = {0};
    test_results_t tests = results_of(&arena, suite, ARRAY_LEN(suite));
    json_auto_t *aliases = json_pack("{s:s}", "Adds them all.", "test_add_all");
    CLEANUP(test_lookup_destroy) test_lookup_t *lookup = test_lookup_new(&tests, aliases);
    for (EACH_ROW(row, rows)) {
        char places[ARRAY_LEN(suite) + 1] = "";
        found_tests_t found = test_lookup_find(lookup, row->name);
        for (size_t i = 0; i < found.count; i++)
            places[i] = (char)('0' + (found.items[i] - tests.items));
        expect_bytes(row->name, bytes_of(places), bytes_of(row->places));
    }
}

static const char *random_text(arena_t *arena, const char *const *pieces, size_t count,
                               uint64_t *seed)
{
    buffer_t text = {0};
    buffer_add(&text, bytes_of(""));
    for (size_t left = random_below(seed, 9); left > 0; left--)
        buffer_add(&text, bytes_of(pieces[random_below(seed, count)]));
    return arena_keep_buffer(arena, &text).data;
}

TEST(test_any_test_is_found_by_its_own_name)
{
    static const char *const pieces[] = {"a", "é", "::", "/", ".", ".py", "[", "]", " (", ")", " "};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        CLEANUP(arena_free) arena_t arena = {0};
        const char *name = random_text(&arena, pieces, ARRAY_LEN(pieces), &seed);
        test_results_t tests = results_of(&arena, &name, 1);
        CLEANUP(test_lookup_destroy) test_lookup_t *lookup = test_lookup_new(&tests, NULL);
        expect_int(name, test_lookup_find(lookup, name).count, 1);
    }
}

#define DIFF "\"test_patch\": \"--- a/t.py\\n+++ b/t.py\\n\""
#define ROW(more) "{\"instance_id\": \"a-1\", " DIFF more "}"

static void add_lists(void *lists, const swe_bench_row_t *row)
{
    json_array_append_new(lists, json_deep_copy(row->must_pass));
    json_array_append_new(lists, json_deep_copy(row->keep_passing));
}

TEST(test_rows_of_swe_bench)
{
    static const struct {
        const char *name, *text, *lists;
    } rows[] = {
        {"arrays", ROW(", \"FAIL_TO_PASS\": [\"a\"], \"PASS_TO_PASS\": [\"b\"]"),
         "[[\"a\"],[\"b\"]]"},
        {"strings", ROW(", \"FAIL_TO_PASS\": \"[\\\"a\\\"]\", \"PASS_TO_PASS\": \"[]\""),
         "[[\"a\"],[]]"},
        {"no lists", ROW(", \"FAIL_TO_PASS\": null, \"PASS_TO_PASS\": \"\""), "[[],[]]"},
        {"lower case", ROW(", \"fail_to_pass\": [\"a\"]"), "[[\"a\"],[]]"},
        {"litter", ROW(", \"PASS_TO_PASS\": [\" b\\r\", \"[100%]\", \"b\"]"), "[[],[\"b\"]]"},
        {"messy", "\xef\xbb\xbf\r\n" ROW("") "\r\n \r\n", "[[],[]]"},
        {"odd text elsewhere", ROW(", \"hints_text\": \"\\ud800\\u0000\", \"n\": 1e999"),
         "[[],[]]"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        fault_t fault;
        json_auto_t *lists = json_array();
        expect_int(row->name, task_read_swe_bench(bytes_of(row->text), add_lists, lists, &fault),
                   0);
        expect_bytes(row->name, arena_json_text(&arena, lists), bytes_of(row->lists));
    }
}

TEST(test_mistakes_are_told_by_line)
{
    static const struct {
        const char *text, *place, *cause;
    } rows[] = {
        {"\n \n", "", "no task"},
        {"\xff\xfe{", "", "UTF-16"},
        {ROW("") "\n\n{\"instance_id\": ", "line 3", "one JSON object"},
        {"[" ROW("") "]", "line 1", "jq -c"},
        {"{" DIFF "}", "line 1", "instance_id"},
        {"{\"instance_id\": \"a\", \"test_patch\": 1}", "line 1", "test_patch"},
        {"{\"instance_id\": \"a\", \"test_patch\": \"\"}", "line 1", "is empty"},
        {"{\"instance_id\": \"a\", \"test_patch\": \"hello\"}", "line 1", "not a patch"},
        {"{\"instance_id\": \"a/b\", " DIFF "}", "line 1", "a task's name"},
        {ROW(", \"FAIL_TO_PASS\": \"test_a\""), "line 1", "FAIL_TO_PASS must be an array"},
        {ROW(", \"PASS_TO_PASS\": [\"a\", 2]"), "line 1", "PASS_TO_PASS: item 2"},
        {ROW(", \"PASS_TO_PASS\": [\"a\\u0000\"]"), "line 1", "item 1"},
        {ROW("") "\r\n" ROW(""), "line 2", "an earlier line"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        json_auto_t *lists = json_array();
        expect_int(row->text, task_read_swe_bench(bytes_of(row->text), add_lists, lists, &fault),
                   -EINVAL);
        expect_mention(row->text, fault.message, row->place);
        expect_mention(row->text, fault.message, row->cause);
    }
}

TEST(test_a_damaged_file_is_read_whole_or_refused)
{
    static const char whole[] =
        ROW(", \"FAIL_TO_PASS\": \"[\\\"a\\\"]\", \"PASS_TO_PASS\": [\"b\"]");
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        CLEANUP(buffer_free) buffer_t text = {0};
        buffer_add(&text, bytes_of(whole));
        for (int left = 1 + round % 3; left > 0; left--)
            mutate(&text, &seed);
        CLEANUP(memory_free) char *exact = exact_copy(buffer_bytes(&text));
        fault_t fault;
        json_auto_t *lists = json_array();
        int r = task_read_swe_bench((bytes_t){exact, text.size}, add_lists, lists, &fault);
        expect(round_name(round), r == 0 ? json_array_size(lists) == 2 : r == -EINVAL);
    }
}

TEST(test_an_excerpt_has_whole_lines_and_the_tests_statement)
{
    CLEANUP(buffer_free) buffer_t detail = {0};
    buffer_format(&detail, "    def test_it():\n>       assert f() == 1\n");
    for (int i = 0; i < 100; i++)
        buffer_format(&detail, "    a line of a long docstring\n");
    buffer_format(&detail, ">       return items[0]\nE       IndexError");
    json_auto_t *described =
        test_lookup_describe("test_it", &(test_t){.name = "test_it", .detail = detail.data});
    const char *excerpt = json_string_value(json_object_get(described, "detail"));
    assert_ptr_equal(strstr(excerpt, ">       assert f() == 1\n...\n    a line of"), excerpt);
    assert_non_null(strstr(excerpt, "items[0]\nE       IndexError"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_a_name_stands_for),
        cmocka_unit_test(test_any_test_is_found_by_its_own_name),
        cmocka_unit_test(test_an_excerpt_has_whole_lines_and_the_tests_statement),
        cmocka_unit_test(test_rows_of_swe_bench),
        cmocka_unit_test(test_mistakes_are_told_by_line),
        cmocka_unit_test(test_a_damaged_file_is_read_whole_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
