#include "rules/service/plan.h"

#include "unit.h"

#define USUAL "\"strategy\":\"one_for_one\""

TEST(test_plans)
{
    static const char *const rows[][2] = {
        {"", "{" USUAL "}"},
        {"# nothing\nname:\n", "{" USUAL "}"},
        {"version: 1.10\ndescription: x\n", "{" USUAL ",\"version\":\"1.10\"}"},
        {"\xef\xbb\xbf"
         "Strategy: REST_FOR_ONE\r\n\r\nchildren:\r\n  - b\r\n  - a\r\n",
         "{\"children\":[\"b\",\"a\"],\"strategy\":\"rest_for_one\"}"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        json_auto_t *plan = plan_read(bytes_of((*row)[0]), &fault);
        CLEANUP(memory_free) char *text = json_dumps(plan, JSON_COMPACT | JSON_SORT_KEYS);
        expect_bytes((*row)[0], bytes_of(text), bytes_of((*row)[1]));
    }
}

TEST(test_refusals)
{
    static const char *const rows[][2] = {
        {"name: a\nstrategy: one_for_all\n", "line 2: strategy must be"},
        {"children: a\n", "must be a list"},
        {"children: [[a]]\n", "must be a list"},
        {"name: a\nNAME: b\n", "twice"},
        {"child: [a]\n", "no key 'child'"},
        {"name:a\n", "a space after each colon"},
        {"name: [\n", "line"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        expect((*row)[0], !plan_read(bytes_of((*row)[0]), &fault));
        expect_mention((*row)[0], fault.message, (*row)[1]);
    }
}

TEST(test_mutations_give_a_plan_or_a_reason)
{
    uint64_t seed = 7;
    for (int round = 0; round < 3000; round++) {
        CLEANUP(buffer_free) buffer_t text = {0};
        buffer_format(&text, "name: &a b\nversion: *a\nchildren: [c, d]\nstrategy: rest_for_one\n");
        for (size_t i = random_below(&seed, 4); i > 0; i--)
            mutate(&text, &seed);
        fault_t fault = {0};
        json_auto_t *plan = plan_read(buffer_bytes(&text), &fault);
        expect(round_name(round),
               plan ? json_is_string(json_object_get(plan, "strategy")) : fault.message[0] != 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_plans),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_mutations_give_a_plan_or_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
