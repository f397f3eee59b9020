#include "base/tree.h"

#include "base/file.h"
#include "unit.h"

typedef struct {
    char *path;
    int fd;
} folder_t;

static folder_t folder_new(void)
{
    char *path = string_format("%s/reflex-tree-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
    assert_non_null(mkdtemp(path));
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    assert(fd >= 0);
    return (folder_t){path, fd};
}

static void folder_remove(folder_t *self)
{
    fd_close(&self->fd);
    file_remove_all(self->path);
    free(self->path);
}

static int list_file(void *listing, const char *path, bytes_t payload, fault_t *fault)
{
    if (string_is(path, "stop"))
        return fault_set(fault, -ECANCELED, "stopped");
    buffer_format(listing, "%s=%.*s;", path, BYTES_FORMAT(payload));
    return 0;
}

TEST(test_safe_paths)
{
    static const struct {
        const char *name;
        bytes_t path;
        bool safe;
    } rows[] = {
        {"a name", RAW("é.txt"), true},
        {"in folders", RAW("a/b/c"), true},
        {"dots in names", RAW(".a/..b/..."), true},
        {"empty", RAW(""), false},
        {"absolute", RAW("/a"), false},
        {"a last slash", RAW("a/"), false},
        {"two slashes", RAW("a//b"), false},
        {"a dot", RAW("./a"), false},
        {"up first", RAW("../a"), false},
        {"up last", RAW("a/.."), false},
        {"NUL", RAW("a\0b"), false},
        {"malformed", RAW("a\xff"), false},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->name, tree_path_is_safe(row->path), row->safe);

    char letters[1025];
    memset(letters, 'a', sizeof(letters));
    assert_true(tree_path_is_safe((bytes_t){letters, 1024}));
    assert_false(tree_path_is_safe((bytes_t){letters, 1025}));
}

TEST(test_a_manifest_is_whole_after_every_entry)
{
    CLEANUP(buffer_free) buffer_t manifest = {0}, listing = {0};
    fault_t fault;
    tree_add(&manifest, BYTES("a"), BYTES("hi"));
    assert_string_equal(manifest.data, "[{\"path\":\"a\",\"bytes\":2,\"payload\":\"aGk=\"}]");
    tree_add(&manifest, BYTES("b/\"é\""), BYTES(""));
    assert_int_equal(tree_each(buffer_bytes(&manifest), list_file, &listing, &fault), 0);
    assert_string_equal(listing.data, "a=hi;b/\"é\"=;");
}

TEST(test_the_visitor_sees_nothing_bad)
{
#define ENTRY(path, payload) "{\"path\":\"" path "\",\"payload\":\"" payload "\"}"
    static const struct {
        const char *name, *manifest;
        int result;
    } rows[] = {
        {"absent", NULL, 0},
        {"no files", "[]", 0},
        {"not JSON", "[", -EINVAL},
        {"not an array", "{}", -EINVAL},
        {"no payload", "[{\"path\":\"a\"}]", -EINVAL},
        {"a way out", "[" ENTRY("../a", "") "]", -EINVAL},
        {"NUL in a path", "[" ENTRY("a\\u0000b", "") "]", -EINVAL},
        {"not base64", "[" ENTRY("a", "aGk=!") "]", -EINVAL},
        {"a malformed reference", "[" ENTRY("a", "AA==") "]", -EINVAL},
        {"after the visitor fails", "[" ENTRY("stop", "") "," ENTRY("a", "") "]", -ECANCELED},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t listing = {0};
        fault_t fault;
        expect_int(row->name, tree_each(bytes_of(row->manifest), list_file, &listing, &fault),
                   row->result);
        expect_int(row->name, listing.size, 0);
    }
}

TEST(test_files_travel_within_their_budget)
{
    static const struct {
        const char *name;
        int64_t size, budget;
        int result;
    } rows[] = {
        {"empty, with nothing left", 0, 0, 0},
        {"below the budget", 99, 100, 0},
        {"at the budget", 100, 100, 0},
        {"above the budget", 101, 100, -EFBIG},
        {"a blob", PAYLOAD_INLINE_MAX + 1, MIB, 0},
    };
    uint64_t seed = 1;
    for (EACH_ROW(row, rows)) {
        CLEANUP(folder_remove) folder_t folder = folder_new();
        CLEANUP(test_store_free) test_store_t stored = {0};
        CLEANUP(buffer_free) buffer_t content = {0}, manifest = {0}, copy = {0};
        const chunk_store_t *store = test_store_of(&stored);
        fault_t fault;
        add_random_bytes(&content, &seed, row->size);
        assert_int_equal(file_write(folder.fd, "in", O_CREAT, buffer_bytes(&content), &fault), 0);

        int64_t left = row->budget;
        int r = tree_add_file(&manifest, "a/b/out", folder.fd, "in", store, &left, &fault);
        expect_int(row->name, r, row->result);
        expect_int(row->name, left, r < 0 ? row->budget : row->budget - row->size);
        expect_int(row->name, manifest.size > 0, r == 0);
        if (r < 0)
            continue;
        expect_int(row->name, tree_write(buffer_bytes(&manifest), store, folder.fd, &fault), 0);
        expect_int(row->name, file_read(folder.fd, "a/b/out", MIB, &copy, &fault), 0);
        expect_bytes(row->name, buffer_bytes(&copy), buffer_bytes(&content));
    }
}

TEST(test_write_does_not_follow_a_link)
{
    CLEANUP(folder_remove) folder_t folder = folder_new();
    CLEANUP(buffer_free) buffer_t manifest = {0};
    fault_t fault;
    assert_int_equal(symlinkat("target", folder.fd, "link"), 0);
    tree_add(&manifest, BYTES("link"), BYTES("x"));
    assert_int_equal(tree_write(buffer_bytes(&manifest), NULL, folder.fd, &fault), -ELOOP);
    assert_int_equal(faccessat(folder.fd, "target", F_OK, 0), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_safe_paths),
        cmocka_unit_test(test_a_manifest_is_whole_after_every_entry),
        cmocka_unit_test(test_the_visitor_sees_nothing_bad),
        cmocka_unit_test(test_files_travel_within_their_budget),
        cmocka_unit_test(test_write_does_not_follow_a_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
