/* A source's files: their limits, their digest, and the diff between two versions that have some.
 */
#include <sodium.h>

#include "base/diff.h"
#include "base/source_files.h"
#include "unit.h"

/* `words` has the source, and then the path and the content of each file. It ends with NULL. */
static source_bundle_t bundle_of(const char *const *words)
{
    fault_t fault;
    source_bundle_t bundle = {0};
    buffer_set(&bundle.source, bytes_of(*words++));
    for (; *words; words += 2)
        assert_int_equal(source_files_add(&bundle.files, words[0], bytes_of(words[1]), &fault), 0);
    return bundle;
}

#define BUNDLE(...) bundle_of((const char *const[]){__VA_ARGS__, NULL})

static source_digest_t digest_of(source_bundle_t bundle)
{
    source_digest_t digest = source_files_digest(&bundle.files, buffer_bytes(&bundle.source));
    source_bundle_free(&bundle);
    return digest;
}

TEST(test_a_source_without_files_has_its_sha256)
{
    unsigned char plain[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(plain, (const unsigned char *)"x = 1", 5);
    assert_memory_equal(digest_of(BUNDLE("x = 1")).bytes, plain, sizeof(plain));
}

TEST(test_the_digest_covers_every_path_and_byte_but_not_the_order)
{
    const source_digest_t all[] = {
        digest_of(BUNDLE("s", "a", "1", "b", "2")),
        digest_of(BUNDLE("s", "a", "2", "b", "1")),
        digest_of(BUNDLE("s", "a", "1", "c", "2")),
        digest_of(BUNDLE("t", "a", "1", "b", "2")),
        digest_of(BUNDLE("s", "a", "1b2")),
        digest_of(BUNDLE("s", "a1", "b2")),
        digest_of(BUNDLE("s", "a", "")),
        digest_of(BUNDLE("s")),
    };
    for (size_t i = 0; i < ARRAY_LEN(all); i++)
        for (size_t k = 0; k < i; k++)
            assert_memory_not_equal(&all[i], &all[k], sizeof(all[i]));
    assert_memory_equal(digest_of(BUNDLE("s", "b", "2", "a", "1")).bytes, all, sizeof(all[0]));
}

TEST(test_limits)
{
    fault_t fault;
    CLEANUP(source_files_free) source_files_t files = {0};
    CLEANUP(memory_free) char *large = memory_new(SOURCE_FILES_BYTES_MAX, 1);
    CLEANUP(memory_free) char *long_path = string_format("%0*d", SOURCE_FILE_PATH_BYTES_MAX + 1, 0);
    assert_int_equal(
        source_files_add(&files, "large", (bytes_t){large, SOURCE_FILES_BYTES_MAX}, &fault), 0);
    const char *const unfit[] = {"../a", "/a", "a/../b", "", "large", "large/a", long_path};
    for (EACH_ROW(path, unfit))
        expect_int(*path, source_files_add(&files, *path, BYTES_NONE, &fault), -EINVAL);
    assert_int_equal(source_files_add(&files, "more", bytes_of("1"), &fault), -E2BIG);
    for (int i = 1; i <= SOURCE_FILES_MAX; i++)
        assert_int_equal(source_files_add(&files, digits_of(i).text, BYTES_NONE, &fault),
                         i < SOURCE_FILES_MAX ? 0 : -E2BIG);
}

TEST(test_the_diff_has_each_file_that_differs)
{
    fault_t fault;
    CLEANUP(source_bundle_free)
    source_bundle_t old = BUNDLE("s\n", "gone", "g\n", "h.py", "1\n", "image", "\xff", "same", "x");
    CLEANUP(source_bundle_free)
    source_bundle_t new = BUNDLE("s\n", "empty", "", "h.py", "2\n", "image", "\xfe!", "same", "x");
    CLEANUP(buffer_free) buffer_t diff = {0};
    assert_int_equal(diff_make(bytes_of("r"), (diff_side_t){bytes_of("1"), &old},
                               (diff_side_t){bytes_of("2"), &new}, &diff, &fault),
                     0);
    assert_string_equal(diff.data, "--- /dev/null\n+++ b/empty\t2\n"
                                   "--- a/h.py\t1\n+++ b/h.py\t2\n@@ -1 +1 @@\n-1\n+2\n"
                                   "--- a/image\t1\n+++ b/image\t2\n"
                                   "Binary or large data differs: 1 bytes before, and 2 after\n"
                                   "--- a/gone\t1\n+++ /dev/null\n@@ -1 +0,0 @@\n-g\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_source_without_files_has_its_sha256),
        cmocka_unit_test(test_the_digest_covers_every_path_and_byte_but_not_the_order),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_the_diff_has_each_file_that_differs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
