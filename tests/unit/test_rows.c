#include "store/rows.h"

#include "unit.h"

/* One dimension, no flags, and a lower bound of 1. */
#define HEADER(type, length) "\0\0\0\1\0\0\0\0\0\0\0" type "\0\0\0" length "\0\0\0\1"

TEST(test_arrays_have_the_binary_format_of_postgresql)
{
    const struct {
        const char *name;
        Oid type;
        const value_t *values;
        size_t count;
        bytes_t encoded;
    } rows[] = {
        {"empty", TYPE_BIGINT, VALUES(), RAW(HEADER("\x14", "\0"))},
        {"a number", TYPE_BIGINT, VALUES(value_number(258)),
         RAW(HEADER("\x14", "\1") "\0\0\0\x08\0\0\0\0\0\0\1\2")},
        {"zero, and no id", TYPE_BIGINT, VALUES(value_number(0), value_id(0)),
         RAW(HEADER("\x14", "\2") "\0\0\0\x08\0\0\0\0\0\0\0\0\xff\xff\xff\xff")},
        {"empty text and NULL", TYPE_TEXT, VALUES(value_string(""), value_string(NULL)),
         RAW(HEADER("\x19", "\2") "\0\0\0\0\xff\xff\xff\xff")},
        {"text is measured once clean", TYPE_TEXT, VALUES(value_text(BYTES("x\0"))),
         RAW(HEADER("\x19", "\1") "\0\0\0\4x\xef\xbf\xbd")},
        {"binary is untouched", TYPE_BYTEA, VALUES(value_binary(BYTES("\0\xff"))),
         RAW(HEADER("\x11", "\1") "\0\0\0\2\0\xff")},
    };
    for (EACH_ROW(row, rows)) {
        array_t array = {0};
        array_init(&array, row->type);
        for (size_t i = 0; i < row->count; i++)
            array_add(&array, row->values[i]);
        expect_bytes(row->name, buffer_bytes(&array.encoded), row->encoded);
        buffer_free(&array.encoded);
    }
}

TEST(test_a_table_reads_back_by_column)
{
    const bytes_t words[] = {RAW("one"), {0}, RAW("three"), RAW("")};
    array_t numbers = {0}, texts = {0};
    array_init(&numbers, TYPE_BIGINT);
    array_init(&texts, TYPE_TEXT);
    table_t table = {{&numbers, &texts}, 2};
    for (int i = 0; i < 4; i++)
        table_add(&table, value_number(-i), value_text(words[i]));

    size_t number_offset = 0, text_offset = 0;
    bytes_t item;
    for (int i = 0; i < 4; i++) {
        assert_true(cell_next_item(buffer_bytes(&numbers.encoded), &number_offset, &item));
        assert_int_equal(cell_number(item), -i);
        assert_true(cell_next_item(buffer_bytes(&texts.encoded), &text_offset, &item));
        assert_true(bytes_equal(item, words[i]) && !item.data == !words[i].data);
    }
    assert_false(cell_next_item(buffer_bytes(&texts.encoded), &text_offset, &item));
    buffer_free(&numbers.encoded);
    buffer_free(&texts.encoded);
}

TEST(test_null_and_empty_arrays_have_no_items)
{
    bytes_t item;
    assert_false(cell_next_item(BYTES_NONE, &(size_t){0}, &item));
    /* PostgreSQL sends an empty array with no dimensions, so with a shorter header. */
    assert_false(cell_next_item(BYTES("\0\0\0\0\0\0\0\0\0\0\0\x19"), &(size_t){0}, &item));
}

TEST(test_numbers_of_every_width)
{
    static const struct {
        const char *name;
        bytes_t cell;
        int64_t number;
    } rows[] = {
        {"NULL", {0}, 0},
        {"true", RAW("\1"), 1},
        {"a negative smallint", RAW("\xff\xfe"), -2},
        {"the greatest integer", RAW("\x7f\xff\xff\xff"), INT32_MAX},
        {"the least integer", RAW("\x80\0\0\0"), INT32_MIN},
        {"the least bigint", RAW("\x80\0\0\0\0\0\0\0"), INT64_MIN},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->name, cell_number(row->cell), row->number);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arrays_have_the_binary_format_of_postgresql),
        cmocka_unit_test(test_a_table_reads_back_by_column),
        cmocka_unit_test(test_null_and_empty_arrays_have_no_items),
        cmocka_unit_test(test_numbers_of_every_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
