#include "base/json_compare.h"

#include "unit.h"

TEST(test_differences)
{
    static const struct {
        const char *name, *expected, *actual, *difference;
    } rows[] = {
        {"the same", "[1,{}]", "[1,{}]", NULL},
        {"the order of keys", "{\"a\":1,\"b\":[]}", "{\"b\":[],\"a\":1}", NULL},
        {"3 and 3.0", "3", "3.0", NULL},
        {"rounding", "0.3", "0.30000000000000004", NULL},
        {"a cent in a billion", "1000000000.0", "1000000000.01",
         "output is 1000000000.01, not 1000000000.0"},
        {"a long integer", "10000000000000000000001", "10000000000000000000002",
         "output is 10000000000000000000002, not 10000000000000000000001"},
        {"past a double", "1e999", "1e998", "output is 1e998, not 1e999"},
        {"1 and true", "1", "true", "output is true, not 1"},
        {"inside", "{\"a\":[1,\"x\"]}", "{\"a\":[1,\"y\"]}",
         "output[\"a\"][1] is \"y\", not \"x\""},
        {"a shorter list", "[1,2]", "[1]", "output[1] is missing, and should be 2"},
        {"an empty list", "[]", "[[]]", "output[0] is [], and should not be there"},
        {"a key too many", "{}", "{\"a\":null}", "output[\"a\"] is null, and should not be there"},
        {"a key too few", "{\"a\":null}", "{}", "output[\"a\"] is missing, and should be null"},
        {"another container", "[]", "{}", "output is {}, not []"},
        {"no output", "1", NULL, "output is missing, and should be 1"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(memory_free)
        char *difference = json_difference(bytes_of(row->expected), bytes_of(row->actual));
        expect_bytes(row->name, bytes_of(difference), bytes_of(row->difference));
    }
}

TEST(test_any_text_is_safe_and_the_answer_is_symmetric)
{
    static const char sample[] =
        "{\"a\":[1,2.5,{\"b\":\"\\u0000\"}],\"c\":{\"d\":[[],null]},\"e\":-3}";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        CLEANUP(buffer_free) buffer_t other = {0};
        buffer_set(&other, BYTES(sample));
        mutate(&other, &seed);
        CLEANUP(memory_free) char *exact = exact_copy(buffer_bytes(&other));
        bytes_t mutant = {exact, other.size};
        CLEANUP(memory_free) char *one_way = json_difference(BYTES(sample), mutant);
        CLEANUP(memory_free) char *other_way = json_difference(mutant, BYTES(sample));
        expect(round_name(round), !one_way == !other_way);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_differences),
        cmocka_unit_test(test_any_text_is_safe_and_the_answer_is_symmetric),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
