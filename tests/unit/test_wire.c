#include "proto/wire.h"

#include <endian.h>

#include "proto/bounds.h"
#include "unit.h"

static int decode(bytes_t bytes)
{
    CLEANUP(memory_free) char *copy = exact_copy(bytes);
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};
    fault_t fault;
    return wire_decode((bytes_t){copy, bytes.size}, &unpacked, NULL, &fault);
}

TEST(test_what_is_packed_reads_back)
{
    CLEANUP(packer_free) packer_t packer = {0};
    pack_map(&packer, NULL);
    pack_int(&packer, "int", INT64_MIN);
    pack_real(&packer, "real", 0.5);
    pack_bool(&packer, "flag", true);
    pack_text(&packer, "text", BYTES("é\xff"));
    pack_binary(&packer, "binary", BYTES("\0\xff"));
    pack_string(&packer, "empty", "");
    pack_string(&packer, "absent", NULL);
    pack_encoded(&packer, "huge", BYTES("\xcf\xff\xff\xff\xff\xff\xff\xff\xff"));
    pack_array(&packer, "list");
    for (int i = 1; i <= 3; i++)
        pack_int(&packer, NULL, i);
    pack_end(&packer);
    assert_int_equal(packer_count(&packer), 9);
    pack_end(&packer);

    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};
    fault_t fault;
    assert_int_equal(wire_decode(packer_bytes(&packer), &unpacked, NULL, &fault), 0);
    wire_t *map = &unpacked.data;
    assert_int_equal(wire_int(map, "int"), INT64_MIN);
    assert_int_equal(wire_int(map, "huge"), INT64_MAX);
    assert_true(wire_real(map, "real") == 0.5);
    assert_true(wire_bool(map, "flag"));
    assert_true(bytes_is(wire_bytes(map, "text"), "é\xef\xbf\xbd"));
    assert_true(bytes_equal(wire_bytes(map, "binary"), BYTES("\0\xff")));
    assert_non_null(wire_bytes(map, "empty").data);
    assert_null(wire_get(map, "absent"));
    assert_null(wire_item(map, "list", 3));
    int64_t digits = 0;
    WIRE_EACH (item, map, "list")
        digits = digits * 10 + wire_as_int(item);
    assert_int_equal(digits, 123);
}

TEST(test_another_type_reads_as_absent)
{
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};
    fault_t fault;
    assert_int_equal(wire_decode(BYTES("\x82\xa1n\x07\xa1s\xa1x"), &unpacked, NULL, &fault), 0);
    wire_t *map = &unpacked.data;
    assert_int_equal(wire_int(map, "s"), 0);
    assert_false(wire_bool(map, "n"));
    assert_null(wire_bytes(map, "n").data);
    assert_int_equal(wire_count(map, "s"), 0);
    assert_null(wire_get(wire_get(map, "n"), "n"));
    assert_null(wire_get(wire_get(map, "missing"), "n"));
    WIRE_EACH (item, map, "s")
        fail_msg("a string has no items");
}

TEST(test_refuses_counts_that_the_bytes_cannot_back)
{
    static const struct {
        const char *name;
        bytes_t bytes;
    } rows[] = {
        {"nothing", {0}},
        {"the unused type", RAW("\xc1")},
        {"a huge array", RAW("\xdd\xff\xff\xff\xff\x01")},
        {"a huge map", RAW("\xdf\xff\xff\xff\xff\x01\x01")},
        {"a map whose values number 2^32", RAW("\xdf\x80\0\0\0")},
        {"a huge string", RAW("\xdb\xff\xff\xff\xffx")},
        {"a huge binary", RAW("\xc6\xff\xff\xff\xffx")},
        {"a huge extension", RAW("\xc9\xff\xff\xff\xff")},
        {"a huge array inside", RAW("\x91\xdd\x7f\xff\xff\xff")},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->name, decode(row->bytes), -EINVAL);
}

TEST(test_depth_and_number_of_values)
{
    static const struct {
        const char *name;
        size_t depth, items;
        int result;
    } rows[] = {
        {"below the depth", MESSAGE_DEPTH_MAX - 1, 1, 0},
        {"at the depth", MESSAGE_DEPTH_MAX, 1, 0},
        {"above the depth", MESSAGE_DEPTH_MAX + 1, 1, -EINVAL},
        {"far above the depth", 100000, 1, -EINVAL},
        {"below the count", 1, MESSAGE_VALUES_MAX - 2, 0},
        {"at the count, with the array itself", 1, MESSAGE_VALUES_MAX - 1, 0},
        {"above the count", 1, MESSAGE_VALUES_MAX, -EINVAL},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t bytes = {0};
        add_repeated(&bytes, "\x91", row->depth - 1);
        buffer_add(&bytes, BYTES("\xdd"));
        buffer_append(&bytes, &(uint32_t){htobe32(row->items)}, 4);
        add_repeated(&bytes, "\xc0", row->items);
        expect_int(row->name, decode(buffer_bytes(&bytes)), row->result);
    }
}

/* Spelled out, because a packer picks only the shortest form. Returns the number of values. */
static size_t add_random_value(buffer_t *out, uint64_t *seed, int depth)
{
    static const struct {
        bytes_t head;
        size_t body_size, values;
    } forms[] = {
        {RAW("\0")},
        {RAW("\x7f")},
        {RAW("\xe0")},
        {RAW("\xff")},
        {RAW("\xc0")},
        {RAW("\xc2")},
        {RAW("\xc3")},
        {RAW("\xa0")},
        {RAW("\xbf"), 31},
        {RAW("\xc4\2"), 2},
        {RAW("\xc5\1\0"), 256},
        {RAW("\xc6\0\0\0\2"), 2},
        {RAW("\xc7\2"), 3},
        {RAW("\xc8\0\2"), 3},
        {RAW("\xc9\0\0\0\2"), 3},
        {RAW("\xca"), 4},
        {RAW("\xcb"), 8},
        {RAW("\xcc"), 1},
        {RAW("\xcd"), 2},
        {RAW("\xce"), 4},
        {RAW("\xcf"), 8},
        {RAW("\xd0"), 1},
        {RAW("\xd1"), 2},
        {RAW("\xd2"), 4},
        {RAW("\xd3"), 8},
        {RAW("\xd4"), 2},
        {RAW("\xd5"), 3},
        {RAW("\xd6"), 5},
        {RAW("\xd7"), 9},
        {RAW("\xd8"), 17},
        {RAW("\xd9\2"), 2},
        {RAW("\xda\0\2"), 2},
        {RAW("\xdb\0\0\0\2"), 2},
        {RAW("\x80")},
        {RAW("\x90")},
        {RAW("\x82"), 0, 4},
        {RAW("\x9f"), 0, 15},
        {RAW("\xdc\0\2"), 0, 2},
        {RAW("\xdd\0\0\0\3"), 0, 3},
        {RAW("\xde\0\1"), 0, 2},
        {RAW("\xdf\0\0\0\2"), 0, 4},
    };
    size_t form, values = 1;
    do
        form = random_below(seed, ARRAY_LEN(forms));
    while (depth == 3 && forms[form].values > 0);
    buffer_add(out, forms[form].head);
    add_random_bytes(out, seed, forms[form].body_size);
    for (size_t i = 0; i < forms[form].values; i++)
        values += add_random_value(out, seed, depth + 1);
    return values;
}

/* Compared as msgpack-c writes them, since NaN equals nothing. */
static void expect_as_msgpack_reads(const char *name, bytes_t bytes, wire_t *got)
{
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked reference = {0};
    size_t offset = 0;
    expect_int(name, msgpack_unpack_next(&reference, bytes.data, bytes.size, &offset),
               MSGPACK_UNPACK_SUCCESS);
    expect_int(name, offset, bytes.size);
    CLEANUP(msgpack_sbuffer_destroy) msgpack_sbuffer ours = {0}, theirs = {0};
    msgpack_pack_object(&(msgpack_packer){&ours, msgpack_sbuffer_write}, *got);
    msgpack_pack_object(&(msgpack_packer){&theirs, msgpack_sbuffer_write}, reference.data);
    expect_bytes(name, ((bytes_t){ours.data, ours.size}), ((bytes_t){theirs.data, theirs.size}));
}

TEST(test_takes_exactly_one_whole_value)
{
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        const char *name = round_name(round);
        CLEANUP(buffer_free) buffer_t bytes = {0};
        CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};
        fault_t fault;
        size_t values = add_random_value(&bytes, &seed, 0), counted;
        expect_int(name, wire_decode(buffer_bytes(&bytes), &unpacked, &counted, &fault), 0);
        expect_int(name, counted, values);
        expect_as_msgpack_reads(name, buffer_bytes(&bytes), &unpacked.data);

        for (size_t size = 0; size < bytes.size; size++)
            expect_int(name, decode((bytes_t){bytes.data, size}), -EINVAL);
        add_random_value(&bytes, &seed, 3);
        expect_int(name, decode(buffer_bytes(&bytes)), -EINVAL);
    }
}

TEST(test_mutations_are_refused_or_read_as_msgpack_does)
{
    uint64_t seed = 2;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        CLEANUP(buffer_free) buffer_t bytes = {0};
        CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};
        fault_t fault;
        add_random_value(&bytes, &seed, 0);
        mutate(&bytes, &seed);
        CLEANUP(memory_free) char *copy = exact_copy(buffer_bytes(&bytes));
        if (wire_decode((bytes_t){copy, bytes.size}, &unpacked, NULL, &fault) < 0)
            continue;
        expect_as_msgpack_reads(round_name(round), buffer_bytes(&bytes), &unpacked.data);
        accepted++;
    }
    assert_in_range(accepted, 1000, 4000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_is_packed_reads_back),
        cmocka_unit_test(test_another_type_reads_as_absent),
        cmocka_unit_test(test_refuses_counts_that_the_bytes_cannot_back),
        cmocka_unit_test(test_depth_and_number_of_values),
        cmocka_unit_test(test_takes_exactly_one_whole_value),
        cmocka_unit_test(test_mutations_are_refused_or_read_as_msgpack_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
