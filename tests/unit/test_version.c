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

static size_t split_labels(const char *text, bytes_t *labels)
{
    size_t count = 0;
    for (bytes_t rest = bytes_of(text); bytes_split(&rest, ' ', &labels[count]);)
        count++;
    return count;
}

TEST(test_promoted)
{
    static const struct {
        const char *name, *label, *declared, *promoted, *used, *next;
    } rows[] = {
        {"the first", "0.1.4", NULL, "", "0.1.4", "1.0.0"},
        {"the next minor", "0.1.5", NULL, "1.0.0", "0.1.5 1.0.0", "1.1.0"},
        {"after the highest, as numbers", "0.1.5", NULL, "1.10.0 1.9.3 0.20.0", "", "1.11.0"},
        {"after a declared one", "0.1.5", NULL, "0.3.1+2", "", "0.4.0"},
        {"past one that a draft has", "0.1.0", NULL, "", "1.0.0", "1.1.0"},
        {"declared", "2.0.0", "v2.0.0", "1.0.0", "2.0.0", "2.0.0"},
        {"declared again by a draft", "2.0.0+2", "2.0.0", "", "2.0.0 2.0.0+2", "2.0.0+2"},
        {"declared by a promoted one", "1.0.0+2", "v1.0.0", "1.0.0", "1.0.0", "1.1.0"},
    };
    for (EACH_ROW(row, rows)) {
        bytes_t promoted[8], used[8];
        size_t promoted_count = split_labels(row->promoted, promoted);
        size_t used_count = split_labels(row->used, used);
        CLEANUP(memory_free)
        char *next = version_promoted(bytes_of(row->label), bytes_of(row->declared), promoted,
                                      promoted_count, used, used_count);
        expect_bytes(row->name, bytes_of(next), bytes_of(row->next));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_canonical),
        cmocka_unit_test(test_next),
        cmocka_unit_test(test_promoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
