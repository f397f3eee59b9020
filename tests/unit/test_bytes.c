#include "base/bytes.h"

#include "unit.h"

TEST(test_equal)
{
    assert_true(bytes_equal(BYTES("a\0b"), BYTES("a\0b")));
    assert_false(bytes_equal(BYTES("a\0b"), BYTES("a\0c")));
    assert_false(bytes_is(BYTES("a\0"), "a"));
    assert_false(bytes_is(BYTES("a"), "ab"));
    assert_true(bytes_is(BYTES_NONE, ""));
}

TEST(test_slice)
{
    static const struct {
        const char *name;
        size_t offset, size;
        const char *want;
    } rows[] = {
        {"inside", 1, 2, "bc"},
        {"to the end", 1, 3, "bcd"},
        {"past the end", 1, SIZE_MAX, "bcd"},
        {"from the end", 4, 1, ""},
        {"from past the end", SIZE_MAX, SIZE_MAX, ""},
    };
    for (EACH_ROW(row, rows)) {
        bytes_t got = bytes_slice(BYTES("abcd"), row->offset, row->size);
        expect(row->name, got.data && bytes_is(got, row->want));
    }
    assert_null(bytes_slice(BYTES_NONE, 1, 1).data);
}

TEST(test_split)
{
    static const struct {
        const char *name, *text, *pieces;
    } rows[] = {
        {"absent", NULL, ""},
        {"no separator", "ab", "<ab>"},
        {"empty pieces", ",a,,b", "<><a><><b>"},
        {"a last separator", "a,", "<a>"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t got = {0};
        for (bytes_t rest = bytes_of(row->text), piece; bytes_split(&rest, ',', &piece);)
            buffer_format(&got, "<%.*s>", BYTES_FORMAT(piece));
        expect_bytes(row->name, buffer_bytes(&got), bytes_of(row->pieces));
    }
}

TEST(test_set_keeps_absent_and_empty_apart)
{
    CLEANUP(buffer_free) buffer_t buffer = {0};
    buffer_set(&buffer, BYTES(""));
    assert_non_null(buffer.data);
    buffer_set(&buffer, BYTES_NONE);
    assert_null(buffer.data);
}

TEST(test_set_may_take_a_part_of_itself)
{
    CLEANUP(buffer_free) buffer_t buffer = {0};
    buffer_set(&buffer, BYTES("abcd"));
    buffer_set(&buffer, bytes_slice(buffer_bytes(&buffer), 1, 2));
    assert_string_equal(buffer.data, "bc");
}

TEST(test_buffer_follows_a_plain_array)
{
    uint64_t seed = 1;
    CLEANUP(buffer_free) buffer_t buffer = {0};
    char model[8192] = "";
    for (int round = 0; round < 1000; round++) {
        size_t size = strlen(model);
        if (random_below(&seed, 20) == 0) {
            size_t dropped = random_below(&seed, size + 1);
            buffer_drop_front(&buffer, dropped);
            memmove(model, model + dropped, size - dropped + 1);
        }
        size = strlen(model);
        snprintf(model + size, sizeof(model) - size, "%d,", round);
        if (round % 2)
            buffer_format(&buffer, "%d,", round);
        else
            buffer_add(&buffer, bytes_of(model + size));
        expect_int(round_name(round), buffer.size, strlen(model));
        assert_string_equal(buffer.data, model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equal),
        cmocka_unit_test(test_slice),
        cmocka_unit_test(test_split),
        cmocka_unit_test(test_set_keeps_absent_and_empty_apart),
        cmocka_unit_test(test_set_may_take_a_part_of_itself),
        cmocka_unit_test(test_buffer_follows_a_plain_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
