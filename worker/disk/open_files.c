#include "worker/disk/open_files.h"

#include <czmq.h>
#include <glob.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"

/* This bounds the time for which a slot is kept from its cell. */
#define DESCRIPTORS_MAX 100000
#define CHILDREN_BYTES_MAX MIB

static glob_t list(long pid, const char *pattern)
{
    CLEANUP(memory_free) char *whole = string_format("/proc/%ld/%s", pid, pattern);
    glob_t found = {0};
    glob(whole, GLOB_NOSORT, NULL, &found);
    return found;
}

static void add_children(long pid, buffer_t *pids)
{
    CLEANUP(globfree) glob_t lists = list(pid, "task/*/children");
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        CLEANUP(buffer_free) buffer_t children = {0};
        if (file_read(AT_FDCWD, lists.gl_pathv[i], CHILDREN_BYTES_MAX, &children, &(fault_t){0}) ==
            0)
            buffer_add(pids, buffer_bytes(&children));
    }
}

/* A file in memory counts against the memory's limit instead. */
static int64_t deleted_bytes(const char *descriptor, zhashx_t *counted)
{
    struct stat file;
    struct statfs system;
    if (stat(descriptor, &file) < 0 || !S_ISREG(file.st_mode) || file.st_nlink > 0 ||
        statfs(descriptor, &system) < 0 || system.f_type == TMPFS_MAGIC)
        return 0;
    CLEANUP(memory_free)
    char *key = string_format("%ju %ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    return zhashx_insert(counted, key, counted) == 0 ? file.st_blocks * S_BLKSIZE : 0;
}

int64_t open_files_deleted_bytes(pid_t top)
{
    CLEANUP(zhashx_destroy) zhashx_t *counted = zhashx_new();
    CLEANUP(buffer_free) buffer_t pids = {0}; /* A space follows each. */
    buffer_format(&pids, "%d ", top);
    int64_t bytes = 0;
    for (size_t at = 0, seen = 0; at < pids.size && seen < DESCRIPTORS_MAX;) {
        long pid = strtol(pids.data + at, NULL, 10);
        at += strcspn(pids.data + at, " ") + 1;
        add_children(pid, &pids);
        CLEANUP(globfree) glob_t descriptors = list(pid, "fd/*");
        for (size_t i = 0; i < descriptors.gl_pathc; i++, seen++)
            bytes += deleted_bytes(descriptors.gl_pathv[i], counted);
    }
    return bytes;
}
