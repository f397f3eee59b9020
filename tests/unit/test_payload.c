#include "base/payload.h"

#include <endian.h>

#include "unit.h"

TEST(test_round_trips)
{
    static const struct {
        const char *name;
        size_t size;
        char first;
        size_t chunks;
    } rows[] = {
        {"empty", 0, 'x', 0},
        {"below the inline limit", PAYLOAD_INLINE_MAX - 1, 'x', 0},
        {"at the inline limit", PAYLOAD_INLINE_MAX, 'x', 0},
        {"above the inline limit", PAYLOAD_INLINE_MAX + 1, 'x', 1},
        {"short, but begins as a reference does", 1, '\0', 1},
        {"below a chunk", PAYLOAD_CHUNK_BYTES - 1, 'x', 1},
        {"one chunk", PAYLOAD_CHUNK_BYTES, 'x', 1},
        {"above a chunk", PAYLOAD_CHUNK_BYTES + 1, 'x', 2},
    };
    uint64_t seed = 1;
    for (EACH_ROW(row, rows)) {
        CLEANUP(test_store_free) test_store_t stored = {0};
        CLEANUP(buffer_free) buffer_t value = {0}, payload = {0}, read = {0};
        fault_t fault;
        add_random_bytes(&value, &seed, row->size);
        value.data[0] = row->first;
        buffer_set(&payload, BYTES("stale"));
        buffer_set(&read, BYTES("stale"));

        expect_int(row->name,
                   payload_make(test_store_of(&stored), buffer_bytes(&value), &payload, &fault), 0);
        bytes_t made = buffer_bytes(&payload);
        expect_int(row->name, stored.count, row->chunks);
        expect_int(row->name, payload_is_reference(made), row->chunks > 0);
        expect_int(row->name, payload_size(made), row->size);
        expect_int(row->name, payload_read(test_store_of(&stored), made, &read, &fault), 0);
        expect(row->name, read.data && bytes_equal(buffer_bytes(&read), buffer_bytes(&value)));
    }
}

TEST(test_absent_stays_absent)
{
    CLEANUP(buffer_free) buffer_t out = {0};
    fault_t fault;
    assert_int_equal(payload_make(NULL, BYTES_NONE, &out, &fault), 0);
    assert_null(out.data);
    assert_int_equal(payload_read(NULL, BYTES_NONE, &out, &fault), 0);
    assert_null(out.data);
}

TEST(test_a_reference_has_a_hash_for_each_chunk)
{
    static const struct {
        const char *name;
        uint64_t declared;
        size_t size;
        bool valid;
    } rows[] = {
        {"one hash", PAYLOAD_CHUNK_BYTES, 9 + 32, true},
        {"two hashes", PAYLOAD_CHUNK_BYTES + 1, 9 + 64, true},
        {"a hash too few", PAYLOAD_CHUNK_BYTES + 1, 9 + 32, false},
        {"a hash too many", PAYLOAD_CHUNK_BYTES, 9 + 64, false},
        {"a short hash", 1, 9 + 31, false},
        {"a short header", 1, 8, false},
        {"a size of zero", 0, 9 + 32, false},
        {"the largest size", INT64_MAX, 9 + 32, false},
        {"a negative size", UINT64_MAX, 9 + 32, false},
    };
    for (EACH_ROW(row, rows)) {
        char reference[9 + 64] = {0};
        memcpy(reference + 1, &(uint64_t){htobe64(row->declared)}, 8);
        CLEANUP(memory_free) char *copy = exact_copy((bytes_t){reference, row->size});
        expect_int(row->name, payload_is_valid((bytes_t){copy, row->size}), row->valid);
    }
}

TEST(test_read_refuses_what_is_not_whole)
{
    CLEANUP(test_store_free) test_store_t stored = {0};
    CLEANUP(buffer_free) buffer_t value = {0}, payload = {0}, read = {0};
    const chunk_store_t *store = test_store_of(&stored);
    fault_t fault;
    add_repeated(&value, "x", PAYLOAD_INLINE_MAX + 1);
    assert_int_equal(payload_read(store, buffer_bytes(&value), &read, &fault), -EINVAL);

    assert_int_equal(payload_make(store, buffer_bytes(&value), &payload, &fault), 0);
    payload.data[8]++; /* the last byte of the size */
    assert_int_equal(payload_read(store, buffer_bytes(&payload), &read, &fault), -EINVAL);
    expect_mention("a false size", fault.message, "do not add up");

    test_store_free(&stored);
    assert_int_equal(payload_read(store, buffer_bytes(&payload), &read, &fault), -ENOENT);
}

TEST(test_make_passes_on_the_fault_of_the_store)
{
    test_store_t full = {.count = ARRAY_LEN(full.chunks)};
    CLEANUP(buffer_free) buffer_t payload = {0};
    fault_t fault;
    assert_int_equal(payload_make(test_store_of(&full), BYTES("\0"), &payload, &fault), -ENOSPC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_round_trips),
        cmocka_unit_test(test_absent_stays_absent),
        cmocka_unit_test(test_a_reference_has_a_hash_for_each_chunk),
        cmocka_unit_test(test_read_refuses_what_is_not_whole),
        cmocka_unit_test(test_make_passes_on_the_fault_of_the_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
