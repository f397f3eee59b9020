#include "base/tarball.h"

#include <czmq.h>

#include "unit.h"

#define BLOCK 512

/* Notes each chunk by its hash. Returns the bytes of those that were not known. */
static size_t cut(bytes_t stream, zhashx_t *known)
{
    size_t fresh = 0;
    for (size_t size; stream.size > 0; stream = bytes_slice(stream, size, SIZE_MAX)) {
        size = tarball_first_chunk(stream, true);
        assert_in_range(size, 1, PAYLOAD_CHUNK_BYTES);
        assert_int_equal(tarball_first_chunk(bytes_slice(stream, 0, size - 1), false), 0);
        unsigned char hash[crypto_generichash_BYTES];
        char key[2 * sizeof(hash) + 1];
        crypto_generichash(hash, sizeof(hash), (const unsigned char *)stream.data, size, NULL, 0);
        if (zhashx_insert(known, sodium_bin2hex(key, sizeof(key), hash, sizeof(hash)), known) == 0)
            fresh += size;
    }
    return fresh;
}

TEST(test_a_new_file_changes_only_the_chunks_near_it)
{
    uint64_t seed = 3;
    CLEANUP(zhashx_destroy) zhashx_t *known = zhashx_new();
    CLEANUP(buffer_free) buffer_t old = {0};
    CLEANUP(buffer_free) buffer_t new = {0};
    add_random_bytes(&old, &seed, 4 * MIB);
    buffer_add(&new, bytes_slice(buffer_bytes(&old), 0, MIB));
    add_random_bytes(&new, &seed, 3 * (size_t)BLOCK);
    buffer_add(&new, bytes_slice(buffer_bytes(&old), MIB, SIZE_MAX));
    assert_int_equal(cut(buffer_bytes(&old), known), old.size);
    assert_in_range(cut(buffer_bytes(&new), known), 1, MIB / 2);
}

TEST(test_sameness_is_cut_too)
{
    CLEANUP(zhashx_destroy) zhashx_t *known = zhashx_new();
    CLEANUP(buffer_free) buffer_t stream = {0};
    add_repeated(&stream, "x", 3 * MIB + 1);
    assert_in_range(cut(buffer_bytes(&stream), known), 1, MIB);
}

TEST(test_the_limit)
{
    fault_t fault;
    assert_int_equal(tarball_check_size(2 * MIB - 1, 2, &fault), 0);
    assert_int_equal(tarball_check_size(2 * MIB, 2, &fault), 0);
    assert_int_equal(tarball_check_size(2 * MIB + 1, 2, &fault), -E2BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_new_file_changes_only_the_chunks_near_it),
        cmocka_unit_test(test_sameness_is_cut_too),
        cmocka_unit_test(test_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
