/* Blocking helpers that read or write a whole file or a whole buffer. All the programs use them,
 * including reflex-cell. */
#pragma once
#include <fcntl.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Closes `*fd` unless it is -1, and sets it to -1. It preserves errno, so it suits CLEANUP. */
void fd_close(int *fd);

/* Returns `*fd` and sets it to -1, which hands over a descriptor that CLEANUP would close. */
static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

int fd_write_all(int fd, bytes_t bytes);
/* Reads to the end of the file, appending to `out`. Returns -EFBIG as soon as it has read more than
 * `size_max` bytes; what it has read stays in `out`. */
int fd_read_all(int fd, size_t size_max, buffer_t *out);

/* Paths are relative to the folder `at`, which may be AT_FDCWD. */
int file_read(int at, const char *path, size_t size_max, buffer_t *out, fault_t *fault);
/* `flags` are added to O_WRONLY. Pass 0 for a control file of the kernel, or O_CREAT and so on for
 * an ordinary file. */
int file_write(int at, const char *path, int flags, bytes_t content, fault_t *fault);
/* Replaces a file atomically: a reader sees the old content or the new, never a part. */
int file_replace(const char *path, mode_t mode, bytes_t content, fault_t *fault);
/* Makes the folders that lead to `path`, but not `path` itself. */
int file_make_parents(int at, const char *path, fault_t *fault);
/* Removes a file, or a folder with everything in it. It follows no symbolic link and crosses no
 * mount point. */
void file_remove_all(const char *path);
