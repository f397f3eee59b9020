/* Whole-file and whole-buffer I/O. */
#pragma once
#include <fcntl.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Accepts -1 and leaves -1; keeps errno. */
void fd_close(int *fd);

static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

int fd_write_all(int fd, bytes_t bytes);
/* Appends up to the end of the file. Returns -EFBIG as soon as there is more than `size_max`. */
int fd_read_all(int fd, size_t size_max, buffer_t *out);

/* Paths are relative to the folder `at`, which may be AT_FDCWD. */
int file_read(int at, const char *path, size_t size_max, buffer_t *out, fault_t *fault);
/* `flags` are added to O_WRONLY: none for a kernel's control file, or O_CREAT and so on. */
int file_write(int at, const char *path, int flags, bytes_t content, fault_t *fault);
/* Readers see the old content or the new, never a part. */
int file_replace(const char *path, mode_t mode, bytes_t content, fault_t *fault);
/* Makes the folders that lead to `path`, but not its last part. */
int file_make_parents(int at, const char *path, fault_t *fault);
/* Removes a file, or a folder with all in it. Follows no link and crosses no mount. */
void file_remove_all(const char *path);
