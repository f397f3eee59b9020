#include "base/name.h"

#include "unit.h"

TEST(test_characters)
{
    static const struct {
        const char *name;
        bytes_t text;
        bool valid;
    } rows[] = {
        {"one letter", RAW("a"), true},
        {"punctuation inside", RAW("_a-b.c d"), true},
        {"other scripts", RAW("größe_合計"), true},
        {"absent", {0}, false},
        {"empty", RAW(""), false},
        {"a hidden file", RAW(".a"), false},
        {"a flag", RAW("-a"), false},
        {"a path", RAW("a/b"), false},
        {"with a version", RAW("a@1"), false},
        {"NUL", RAW("a\0b"), false},
        {"a line break", RAW("a\n"), false},
        {"DEL", RAW("a\x7f"), false},
        {"malformed", RAW("a\xff"), false},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        expect_int(row->name, name_check(row->text, "reflex", &fault), row->valid ? 0 : -EINVAL);
    }
}

TEST(test_c1_controls_are_control_characters)
{
    fault_t fault;
    expect_int("U+00A1", name_check(BYTES("a\xc2\xa1"), "reflex", &fault), 0);
    expect_int("U+0080", name_check(BYTES("a\xc2\x80"), "reflex", &fault), -EINVAL);
    expect_int("U+009F", name_check(BYTES("a\xc2\x9f"), "reflex", &fault), -EINVAL);
}

TEST(test_length)
{
    static const struct {
        const char *name, *piece;
        size_t count;
        bool valid;
    } rows[] = {
        {"below the limit", "a", NAME_BYTES_MAX - 1, true},
        {"at the limit", "a", NAME_BYTES_MAX, true},
        {"above the limit", "a", NAME_BYTES_MAX + 1, false},
        {"counted in bytes", "é", NAME_BYTES_MAX / 2 + 1, false},
        {"longer than a fault's message", "a", 5000, false},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t text = {0};
        fault_t fault;
        add_repeated(&text, row->piece, row->count);
        expect_int(row->name, name_check(buffer_bytes(&text), "reflex", &fault),
                   row->valid ? 0 : -EINVAL);
        if (!row->valid)
            expect_mention(row->name, fault.message, "1 to 128 bytes");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_characters),
        cmocka_unit_test(test_c1_controls_are_control_characters),
        cmocka_unit_test(test_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
