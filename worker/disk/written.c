#include "worker/disk/written.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/file.h"

/* Each level takes a few descriptors. */
#define DEPTH_MAX 100

static int open_folder(int at, const char *name)
{
    return openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Gives the owner every right on `name` if that is a folder. Returns false if nothing is there. */
static bool unlock(int at, const char *name)
{
    struct stat status;
    if (fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (S_ISDIR(status.st_mode) && (status.st_mode & S_IRWXU) != S_IRWXU)
        fchmodat(at, name, (status.st_mode & ACCESSPERMS) | S_IRWXU, 0);
    return true;
}

/* Opens the folder that holds the last part of `path`. With `makes`, it makes what is missing. */
static int open_parent(int at, const char *path, bool makes)
{
    int fd = fcntl(at, F_DUPFD_CLOEXEC, 0);
    for (const char *slash; fd >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        CLEANUP(memory_free) char *name = bytes_string((bytes_t){path, slash - path});
        CLEANUP(fd_close) int parent_fd = fd;
        if (!unlock(parent_fd, name) && makes)
            mkdirat(parent_fd, name, 0755);
        fd = open_folder(parent_fd, name);
    }
    return fd;
}

int written_open(int at, const char *name)
{
    return unlock(at, name) ? open_folder(at, name) : -1;
}

int written_move(int from_fd, int to_fd, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    CLEANUP(fd_close) int source_fd = open_parent(from_fd, path, false);
    if (source_fd < 0 || !unlock(source_fd, name))
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -errno;
    CLEANUP(fd_close) int target_fd = open_parent(to_fd, path, true);
    return target_fd >= 0 && renameat(source_fd, name, target_fd, name) == 0 ? 1 : -errno;
}

static void list_close(DIR **list_p)
{
    if (*list_p)
        closedir(*list_p);
}

static DIR *list_open(int folder_fd)
{
    CLEANUP(fd_close) int fd = open_folder(folder_fd, ".");
    DIR *list = fd < 0 ? NULL : fdopendir(fd);
    if (list)
        fd_take(&fd);
    return list;
}

/* An overlay cannot be on a file system that does not give each entry's type. */
static const struct dirent *list_next(DIR *list)
{
    const struct dirent *entry = NULL;
    while (list && (entry = readdir(list)) &&
           (string_is(entry->d_name, ".") || string_is(entry->d_name, "..")))
        continue;
    return entry;
}

/* The overlay marks a folder that was made in the place of a removed one. */
static bool is_opaque(int folder_fd)
{
    char value = 0;
    return fgetxattr(folder_fd, "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

static int inherit(int folder_fd, int older_fd, int depth, fault_t *fault)
{
    if (folder_fd < 0 || depth > DEPTH_MAX || is_opaque(folder_fd))
        return 0;
    CLEANUP(list_close) DIR *list = list_open(older_fd);
    for (const struct dirent *entry; (entry = list_next(list));) {
        const char *name = entry->d_name;
        bool is_folder = entry->d_type == DT_DIR;
        if ((is_folder ? mkdirat(folder_fd, name, 0755)
                       : linkat(older_fd, name, folder_fd, name, 0)) < 0 &&
            errno != EEXIST)
            return fault_errno(fault, "cannot link its files");
        if (!is_folder)
            continue;
        CLEANUP(fd_close) int inner_fd = written_open(folder_fd, name);
        CLEANUP(fd_close) int inner_older_fd = open_folder(older_fd, name);
        if (inherit(inner_fd, inner_older_fd, depth + 1, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

int written_inherit(int folder_fd, int older_fd, fault_t *fault)
{
    return inherit(folder_fd, older_fd, 0, fault);
}

/* Returns whether it removed anything. A cell can make no device, so each device is a whiteout. */
static bool drop_whiteouts(int folder_fd, int depth)
{
    bool has_removed = false;
    CLEANUP(list_close) DIR *list = depth > DEPTH_MAX ? NULL : list_open(folder_fd);
    for (const struct dirent *entry; (entry = list_next(list));) {
        if (entry->d_type == DT_CHR)
            has_removed |= unlinkat(folder_fd, entry->d_name, 0) == 0;
        if (entry->d_type != DT_DIR)
            continue;
        CLEANUP(fd_close) int inner_fd = open_folder(folder_fd, entry->d_name);
        if (drop_whiteouts(inner_fd, depth + 1))
            has_removed |= unlinkat(folder_fd, entry->d_name, AT_REMOVEDIR) == 0;
    }
    return has_removed;
}

void written_drop_whiteouts(int folder_fd)
{
    drop_whiteouts(folder_fd, 0);
}
