#include "rules/version.h"

#include "unit.h"

TEST(test_canonical)
{
    static const struct {
        const char *name, *label, *canonical;
    } rows[] = {
        {"plain", "1.2.0", "1.2.0"}, {"with v", "v1.2.0", "1.2.0"},
        {"with V", "V2", "2"},       {"a word that begins with v", "vintage", "vintage"},
        {"v alone", "v", "v"},       {"absent", NULL, NULL},
    };
    for (EACH_ROW(row, rows))
        expect_bytes(row->name, version_canonical(bytes_of(row->label)), bytes_of(row->canonical));
}

TEST(test_next)
{
    static const struct {
        const char *name, *declared, *used, *next;
    } rows[] = {
        {"the first", NULL, "", "0.1.0"},
        {"the second", NULL, "0.1.0", "0.1.1"},
        {"empty is undeclared", "", "0.1.0", "0.1.1"},
        {"counts as numbers", NULL, "0.1.10 0.1.9", "0.1.11"},
        {"goes on from a declared one", NULL, "0.1.0 0.1.7 0.1.7+2", "0.1.8"},
        {"other series do not count", NULL, "2.0.0 0.10.4 0.1.5rc1 0.1.", "0.1.0"},
        {"a counter that would overflow", NULL, "0.1.9223372036854775807", "0.1.0"},
        {"declared", "0.1.3", "0.1.0", "0.1.3"},
        {"declared with v", "v0.1.3", "", "0.1.3"},
        {"declared again", "0.1.3", "0.1.3", "0.1.3+2"},
        {"declared again with v", "v0.1.3", "0.1.3", "0.1.3+2"},
        {"declared a third time", "0.1.3", "0.1.3 0.1.3+2 0.1.4+7", "0.1.3+3"},
        {"the front of a used label", "0.1.3", "0.1.30", "0.1.3"},
        {"declares a stored repeat", "1+2", "1 1+2", "1+2+2"},
    };
    for (EACH_ROW(row, rows)) {
        bytes_t used[8], rest = bytes_of(row->used);
        size_t count = 0;
        while (bytes_split(&rest, ' ', &used[count]))
            count++;
        CLEANUP(memory_free) char *next = version_next(bytes_of(row->declared), used, count);
        expect_bytes(row->name, bytes_of(next), bytes_of(row->next));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_canonical),
        cmocka_unit_test(test_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
