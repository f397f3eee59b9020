#include "cli/local/disk.h"

#include <libgen.h>
#include <sys/statvfs.h>

#include "base/file.h"

#define SPARE_BYTES (32 * MIB)
#define FULL_BYTES MIB
#define FULL_INODES 16

/* Returns the free bytes of the disk that has `path`, or that will have it once it is made. A disk
 * that has run out of inodes counts as full. */
static int64_t free_bytes(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) == 0)
        return disk.f_files > 0 && disk.f_favail < FULL_INODES
                   ? 0
                   : (int64_t)(disk.f_bavail * disk.f_frsize);
    CLEANUP(memory_free) char *above = string_format("%s", path);
    return errno == ENOENT ? free_bytes(dirname(above)) : INT64_MAX;
}

int disk_check(const layout_t *layout, int64_t more_bytes, fault_t *fault)
{
    int64_t room = MIN(free_bytes(layout->data), free_bytes(layout->cluster));
    if (room >= FULL_BYTES + more_bytes)
        return 0;
    return fault_set(fault, -ENOTCONN,
                     "the disk that holds %s is full: it has room for %" PRId64
                     " MiB. Free some space there (`df -h` and `df -i` show it), and run `reflex "
                     "up`; nothing that the fleet has accepted is lost",
                     layout->data, room / MIB);
}

bool disk_release_spare(const layout_t *layout)
{
    return free_bytes(layout->data) < DISK_LOW_BYTES && unlink(layout->spare) == 0;
}

void disk_hold_spare(const layout_t *layout, const settings_t *settings)
{
    if (free_bytes(layout->data) <
        MAX(settings->disk_reserve_mb * MIB, DISK_LOW_BYTES) + 2 * SPARE_BYTES)
        return;
    CLEANUP(fd_close) int fd = open(layout->spare, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && posix_fallocate(fd, 0, SPARE_BYTES) != 0)
        unlink(layout->spare);
}
