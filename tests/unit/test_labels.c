#include "base/labels.h"

#include "unit.h"

#define SIXTEEN "abcdefghijklmnop"
#define LONGEST SIXTEEN SIXTEEN SIXTEEN SIXTEEN

TEST(test_labels_as_people_write_them)
{
    static const struct {
        const char *given, *want, *complaint;
    } rows[] = {
        {"gpu", "memory label:gpu"},
        {"GPU, os=debian-12.1 gpu,", "memory label:gpu label:os=debian-12.1"},
        {LONGEST, "memory label:" LONGEST},
        {LONGEST "x", NULL, "up to 64"},
        {"a:b", NULL, "cannot be a label"},
        {"é", NULL, "cannot be a label"},
        {" ,", NULL, "empty"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault = {0};
        CLEANUP(buffer_free) buffer_t needs = {0};
        buffer_add(&needs, BYTES("memory"));
        labels_add(&needs, bytes_of(row->given), &fault);
        if (row->want)
            expect_bytes(row->given, buffer_bytes(&needs), bytes_of(row->want));
        else
            expect_mention(row->given, fault.message, row->complaint);
    }
}

TEST(test_how_many)
{
    CLEANUP(buffer_free) buffer_t needs = {0};
    for (int i = 0; i <= LABELS_MAX; i++) {
        CLEANUP(memory_free) char *label = string_format("%d", i);
        expect_int(label, labels_add(&needs, bytes_of(label), &(fault_t){0}),
                   i < LABELS_MAX ? 0 : -E2BIG);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_labels_as_people_write_them),
        cmocka_unit_test(test_how_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
