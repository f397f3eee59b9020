#include "base/tree.h"
#include "rules/repository/export.h"
#include "unit.h"

#define RECORDS \
    "0 0 gone\0" \
    "100755 3 a b\0x\0y" \
    "120000 1 é/link\0." \
    "100644 0 empty\0"

TEST(test_records_are_read_in_order)
{
    static const exported_file_t rows[] = {
        {EXPORT_DELETED, "gone", RAW("")},
        {EXPORT_EXECUTABLE, "a b", RAW("x\0y")},
        {EXPORT_LINK, "é/link", RAW(".")},
        {EXPORT_FILE, "empty", RAW("")},
    };
    bytes_t rest = BYTES(RECORDS);
    exported_file_t file;
    fault_t fault;
    for (EACH_ROW(row, rows)) {
        expect_int(row->path, export_next(&rest, &file, &fault), 1);
        expect_int(row->path, file.mode, row->mode);
        expect_bytes(row->path, bytes_of(file.path), bytes_of(row->path));
        expect_bytes(row->path, file.content, row->content);
    }
    assert_int_equal(export_next(&rest, &file, &fault), 0);
}

TEST(test_bad_records_are_refused)
{
    static const struct {
        const char *name;
        bytes_t record;
    } rows[] = {
        {"no NUL", RAW("100644 0 a")},
        {"no path", RAW("100644 0\0")},
        {"a submodule", RAW("160000 0 a\0")},
        {"a folder", RAW("40000 0 a\0")},
        {"too little content", RAW("100644 2 a\0x")},
        {"a negative size", RAW("100644 -1 a\0")},
        {"a size that wraps around", RAW("100644 18446744073709551617 a\0x")},
        {"a deletion with content", RAW("0 1 a\0x")},
        {"a path out of the tree", RAW("100644 0 a/../../b\0")},
        {"an absolute path", RAW("100644 0 /a\0")},
        {"a name that is not UTF-8", RAW("100644 0 \xff\0")},
        {"a link to nothing", RAW("120000 0 a\0")},
        {"a link with a NUL", RAW("120000 2 a\0b\0")},
    };
    for (EACH_ROW(row, rows)) {
        bytes_t rest = row->record;
        exported_file_t file;
        fault_t fault;
        expect_int(row->name, export_next(&rest, &file, &fault), -EBADMSG);
    }
}

TEST(test_damaged_records_give_only_safe_files)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        CLEANUP(buffer_free) buffer_t damaged = {0};
        buffer_add(&damaged, BYTES(RECORDS));
        for (size_t times = 1 + random_below(&seed, 3); times > 0; times--)
            mutate(&damaged, &seed);
        CLEANUP(memory_free) char *copy = exact_copy(buffer_bytes(&damaged));
        exported_file_t file;
        fault_t fault;
        for (bytes_t rest = {copy, damaged.size}; export_next(&rest, &file, &fault) > 0;) {
            const char *end = file.path + strlen(file.path) + 1 + file.content.size;
            expect(round_name(round), tree_path_is_safe(bytes_of(file.path)));
            expect_int(round_name(round), copy + damaged.size - end, rest.size);
        }
    }
}

TEST(test_only_the_saved_file_is_loaded)
{
    CLEANUP(test_store_free) test_store_t store = {0};
    CLEANUP(buffer_free) buffer_t manifest = {0};
    CLEANUP(buffer_free) buffer_t loaded = {0};
    fault_t fault;
    tree_add(&manifest, bytes_of("other"), bytes_of("0 0 b"));
    assert_int_equal(export_load(test_store_of(&store), buffer_bytes(&manifest), &loaded, &fault),
                     -EBADMSG);
    tree_add(&manifest, bytes_of("changes"), BYTES(RECORDS));
    assert_int_equal(export_load(test_store_of(&store), buffer_bytes(&manifest), &loaded, &fault),
                     0);
    expect_bytes("the file", buffer_bytes(&loaded), BYTES(RECORDS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_records_are_read_in_order),
        cmocka_unit_test(test_bad_records_are_refused),
        cmocka_unit_test(test_damaged_records_give_only_safe_files),
        cmocka_unit_test(test_only_the_saved_file_is_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
