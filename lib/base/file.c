#include "base/file.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(fd_take(fd));
    errno = saved;
}

int fd_write_all(int fd, bytes_t bytes)
{
    while (bytes.size > 0) {
        ssize_t size = write(fd, bytes.data, bytes.size);
        if (size < 0 && errno != EINTR)
            return -errno;
        bytes = bytes_slice(bytes, MAX(size, 0), SIZE_MAX);
    }
    return 0;
}

int fd_read_all(int fd, size_t size_max, buffer_t *out)
{
    for (size_t total = 0;;) {
        size_t room = MIN(MAX(total, 4096), (size_t)MIB);
        ssize_t size = read(fd, buffer_reserve(out, room), room);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return size < 0 ? -errno : 0;
        buffer_resize(out, out->size + size);
        total += size;
        if (total > size_max)
            return -EFBIG;
    }
}

int file_read(int at, const char *path, size_t size_max, buffer_t *out, fault_t *fault)
{
    CLEANUP(fd_close) int fd = openat(at, path, O_RDONLY | O_CLOEXEC);
    int r = fd < 0 ? -errno : fd_read_all(fd, size_max, out);
    return r < 0 ? fault_set(fault, r, "cannot read %s: %s", path, strerror(-r)) : 0;
}

static int write_with_mode(int at, const char *path, int flags, mode_t mode, bytes_t content,
                           fault_t *fault)
{
    CLEANUP(fd_close) int fd = openat(at, path, O_WRONLY | O_CLOEXEC | flags, mode);
    int r = fd < 0 ? -errno : fd_write_all(fd, content);
    return r < 0 ? fault_set(fault, r, "cannot write %s: %s", path, strerror(-r)) : 0;
}

int file_write(int at, const char *path, int flags, bytes_t content, fault_t *fault)
{
    return write_with_mode(at, path, flags, 0666, content, fault);
}

int file_replace(const char *path, mode_t mode, bytes_t content, fault_t *fault)
{
    CLEANUP(memory_free) char *draft = string_format("%s.%d.new", path, getpid());
    int r = write_with_mode(AT_FDCWD, draft, O_CREAT | O_TRUNC, mode, content, fault);
    if (r == 0 && rename(draft, path) < 0)
        r = fault_errno(fault, "cannot replace %s", path);
    if (r < 0)
        unlink(draft);
    return r;
}

int file_make_parents(int at, const char *path, fault_t *fault)
{
    CLEANUP(memory_free) char *part = string_format("%s", path);
    for (char *slash = part; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdirat(at, part, 0777) < 0 && errno != EEXIST)
            return fault_errno(fault, "cannot create the folder %s", part);
        *slash = '/';
    }
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void file_remove_all(const char *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
