#include "worker/cache.h"

#include "unit.h"

#define CHUNK_BYTES 1000

static int fetch(void *fetched, bytes_t hash, buffer_t *out, fault_t *fault)
{
    if (bytes_is(hash, "?"))
        return fault_set(fault, -ENOENT, "no such chunk");
    buffer_add(fetched, hash);
    add_repeated(out, (char[]){hash.data[0], '\0'}, CHUNK_BYTES);
    return 0;
}

TEST(test_the_longest_unused_chunk_goes)
{
    static const struct {
        int64_t bytes_max;
        const char *asked, *fetched;
    } rows[] = {{2500, "abab?acab", "abcb"}, {0, "aa", "aa"}, {MIB, "abcabc", "abc"}};
    for (EACH_ROW(row, rows)) {
        CLEANUP(cache_destroy) cache_t *cache = cache_new(row->bytes_max);
        CLEANUP(buffer_free) buffer_t fetched = {0};
        CLEANUP(buffer_free) buffer_t got = {0};
        CLEANUP(buffer_free) buffer_t want = {0};
        cache_path_t path = {cache, &(chunk_store_t){.get = fetch, .context = &fetched}};
        chunk_store_t store = cache_store(&path);
        for (const char *at = row->asked; *at; at++) {
            fault_t fault;
            expect_int(row->asked, store.get(store.context, (bytes_t){at, 1}, &got, &fault),
                       *at == '?' ? -ENOENT : 0);
            add_repeated(&want, (char[]){*at, '\0'}, *at == '?' ? 0 : CHUNK_BYTES);
        }
        expect_bytes(row->asked, buffer_bytes(&got), buffer_bytes(&want));
        expect_bytes(row->asked, buffer_bytes(&fetched), bytes_of(row->fetched));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_longest_unused_chunk_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
