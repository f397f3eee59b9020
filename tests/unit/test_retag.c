#include "rules/promotion/retag.h"

#include "unit.h"

TEST(test_edits)
{
    static const struct {
        const char *name, *edits, *result;
    } rows[] = {
        {"none", "[]", "abcdef"},
        {"two", "[[0,1,\"X\"],[3,5,\"\"]]", "Xbcf"},
        {"the version, at the end", "[[6,6,\"<{version}>\"]]", "abcdef<1.0.0>"},
        {"past the end", "[[5,7,\"X\"]]", "abcdef"},
        {"overlapping", "[[0,3,\"X\"],[2,4,\"Y\"]]", "Xdef"},
        {"backwards or negative", "[[3,2,\"X\"],[-1,0,\"Y\"]]", "abcdef"},
        {"malformed", "[1,[\"a\"]]", "abcdef"},
    };
    for (EACH_ROW(row, rows)) {
        json_auto_t *edits = json_loads(row->edits, 0, NULL);
        CLEANUP(buffer_free) buffer_t out = {0};
        retag(&out, BYTES("abcdef"), edits, "1.0.0");
        expect_bytes(row->name, buffer_bytes(&out), bytes_of(row->result));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_edits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
