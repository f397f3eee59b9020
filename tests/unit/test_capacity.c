#include "broker/capacity.h"

#include <sys/statvfs.h>

#include "unit.h"

/* The test changes the reserve, which has the same effect as a change in the disk's free space. */
TEST(test_only_a_reading_that_leaves_the_reserve_free_is_trusted)
{
    struct statvfs disk;
    assert_int_equal(statvfs(".", &disk), 0);
    int64_t free_mb = (int64_t)(disk.f_bavail * disk.f_frsize / MIB);
    const int64_t ample = 0, low = free_mb * 3 / 2, exhausted = 4 * free_mb + 4;
    const struct {
        const char *name;
        int64_t at_ms, reserve_mb;
        bool may_start;
    } rows[] = {
        {"the first reading is taken at once", 0, exhausted, false},
        {"half of the reserve is enough", 1, low, true},
        {"a low reading is not trusted", 2, exhausted, false},
        {"room is noticed at once", 3, ample, true},
        {"an ample reading is trusted", 3 + DISK_READING_MS - 1, exhausted, true},
        {"until its time is over", 3 + DISK_READING_MS, exhausted, false},
    };
    disk_gauge_t gauge = {0};
    for (EACH_ROW(row, rows)) {
        settings_t settings = {.disk_path = ".", .disk_reserve_mb = row->reserve_mb};
        expect_int(row->name, capacity_may_start_jobs(&gauge, &settings, row->at_ms),
                   row->may_start);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_a_reading_that_leaves_the_reserve_free_is_trusted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
