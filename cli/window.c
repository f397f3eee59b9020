#include "cli/window.h"

#include <sys/stat.h>

#include "base/file.h"

#define WINDOW_BYTES_MIN ((size_t)MIB)
/* A pipe that never ends must not fill the disk. */
#define PIPE_BYTES_MAX (2048 * MIB)
/* Unlike /tmp, this folder is on a disk and not in memory. */
#define TEMPORARY_FOLDER "/var/tmp"

struct window {
    const char *path;
    int fd;
    int64_t start; /* Where offset 0 is in `fd`. Standard input may have been read in part. */
    char *data;
    int64_t offset; /* where `data` begins in the file */
    size_t size, capacity;
    bool has_end;
};

/* The file chooses the size, so a lack of memory is an error and does not abort. */
static int reserve(window_t *self, size_t capacity, fault_t *fault)
{
    if (capacity <= self->capacity)
        return 0;
    free(self->data);
    self->data = malloc(capacity);
    self->capacity = self->data ? capacity : 0;
    return self->data ? 0
                      : fault_set(fault, -ENOMEM,
                                  "%s has an input that does not fit in this command's memory",
                                  self->path);
}

/* Replaces the data with the next `size` bytes of the descriptor. */
static int fill(window_t *self, size_t size, fault_t *fault)
{
    self->size = 0;
    self->has_end = false;
    if (reserve(self, size, fault) < 0)
        return fault_code(fault);
    while (self->size < size && !self->has_end) {
        ssize_t count = read(self->fd, self->data + self->size, size - self->size);
        if (count < 0 && errno != EINTR)
            return fault_errno(fault, "cannot read %s", self->path);
        self->size += MAX(count, 0);
        self->has_end = count == 0;
    }
    return 0;
}

/* Puts a temporary file in the place of a pipe whose first part is in the window. */
static int copy_pipe(window_t *self, fault_t *fault)
{
    const char *given = getenv("TMPDIR"), *folder = given && given[0] ? given : TEMPORARY_FOLDER;
    CLEANUP(memory_free) char *name = string_format("%s/reflex-inputs-XXXXXX", folder);
    CLEANUP(fd_close) int copy_fd = mkostemp(name, O_CLOEXEC);
    int r = copy_fd < 0 || unlink(name) < 0 ? -errno : 0;
    while (r == 0 && (r = fd_write_all(copy_fd, (bytes_t){self->data, self->size})) == 0 &&
           !self->has_end) {
        self->offset += (int64_t)self->size;
        if (self->offset > PIPE_BYTES_MAX)
            return fault_set(fault, -EFBIG,
                             "a pipe may bring %" PRId64 " MiB of inputs; save them in a file, "
                             "which may have any size",
                             PIPE_BYTES_MAX / MIB);
        if (fill(self, WINDOW_BYTES_MIN, fault) < 0)
            return fault_code(fault);
    }
    if (r < 0)
        return fault_set(
            fault, r,
            "cannot keep the piped inputs in %s: %s; set TMPDIR to a folder with room, "
            "or save them in a file",
            folder, strerror(-r));
    fd_close(&self->fd);
    self->fd = fd_take(&copy_fd);
    return 0;
}

int window_open(const char *path, window_t **ret_window, fault_t *fault)
{
    CLEANUP(window_destroy) window_t *self = memory_new(1, sizeof(*self));
    self->path = path;
    self->fd = string_is(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (self->fd < 0 || fstat(self->fd, &status) < 0)
        return fault_errno(fault, "cannot read %s", path);
    if (S_ISREG(status.st_mode))
        self->start = lseek(self->fd, 0, SEEK_CUR);
    if (fill(self, WINDOW_BYTES_MIN, fault) < 0 ||
        (!S_ISREG(status.st_mode) && !self->has_end && copy_pipe(self, fault) < 0))
        return fault_code(fault);
    *ret_window = self;
    self = NULL;
    return 0;
}

void window_destroy(window_t **self_p)
{
    if (!*self_p)
        return;
    fd_close(&(*self_p)->fd);
    free((*self_p)->data);
    memory_free(self_p);
}

int window_read(window_t *self, int64_t offset, size_t size_min, bytes_t *ret_bytes, fault_t *fault)
{
    if (offset < self->offset ||
        (!self->has_end && offset + (int64_t)size_min > self->offset + (int64_t)self->size)) {
        self->offset = offset;
        if (lseek(self->fd, self->start + offset, SEEK_SET) < 0)
            return fault_errno(fault, "cannot read %s", self->path);
        if (fill(self, MAX(size_min, WINDOW_BYTES_MIN), fault) < 0)
            return fault_code(fault);
    }
    *ret_bytes = bytes_slice((bytes_t){self->data, self->size}, offset - self->offset, SIZE_MAX);
    return 0;
}
