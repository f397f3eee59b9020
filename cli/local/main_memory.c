#include "cli/local/main_memory.h"

#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"

#define DATABASE "main_memory.sqlite"
#define COPY_BYTES_MAX (256 * MIB)

/* These places are part of SQLite's file format: see sqlite.org/lockingv3.html and walformat.html.
 * A reader passes the pending byte of the database, and keeps the shared range. */
#define PENDING_BYTE 0x40000000
#define SHARED_FIRST (PENDING_BYTE + 2)
#define SHARED_SIZE 510
/* This byte of the header says whether the database has a write-ahead log. */
#define VERSION_OFFSET 19
#define VERSION_WAL 2
/* These locks are bytes of the log's index. The first two readers' locks keep checkpoints out of
 * the database, and keep the log from starting again. */
#define WAL_WRITE_LOCK 120
#define WAL_READ_LOCKS 123

const char *const main_memory_files[MAIN_MEMORY_FILE_COUNT] = {DATABASE "-journal", DATABASE "-wal",
                                                               DATABASE};

struct main_memory {
    int folder_fd, database_fd, index_fd;
};

static int set_lock(int fd, short type, off_t start, off_t size)
{
    return fcntl(fd, F_OFD_SETLKW, &(struct flock){type, SEEK_SET, start, size});
}

/* A reflex may have put a link or a pipe in the file's place. */
static int open_regular(int at, const char *name, int flags)
{
    struct stat status;
    CLEANUP(fd_close) int fd = openat(at, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status.st_mode) ? fd_take(&fd) : -1;
}

/* The index exists only while a run has the database open, and one may open it at any moment. */
static int lock_log(main_memory_t *self)
{
    struct stat database;
    if (fstat(self->database_fd, &database) < 0)
        return -1;
    self->index_fd = open_regular(self->folder_fd, DATABASE "-shm", O_RDONLY | O_CREAT | O_EXCL);
    if (self->index_fd >= 0 && fchown(self->index_fd, database.st_uid, (gid_t)-1) < 0)
        return -1;
    if (self->index_fd < 0 && errno == EEXIST)
        self->index_fd = open_regular(self->folder_fd, DATABASE "-shm", O_RDONLY);
    if (self->index_fd < 0 || set_lock(self->index_fd, F_RDLCK, WAL_WRITE_LOCK, 1) < 0)
        return -1;
    return set_lock(self->index_fd, F_RDLCK, WAL_READ_LOCKS, 2);
}

static int lock(main_memory_t *self)
{
    char version = 0;
    if (set_lock(self->database_fd, F_RDLCK, PENDING_BYTE, 1) < 0 ||
        set_lock(self->database_fd, F_RDLCK, SHARED_FIRST, SHARED_SIZE) < 0 ||
        set_lock(self->database_fd, F_UNLCK, PENDING_BYTE, 1) < 0 ||
        pread(self->database_fd, &version, 1, VERSION_OFFSET) < 0)
        return -1;
    return version == VERSION_WAL ? lock_log(self) : 0;
}

int main_memory_lock(const char *folder, main_memory_t **ret_memory, fault_t *fault)
{
    CLEANUP(main_memory_destroy) main_memory_t *self = memory_new(1, sizeof(*self));
    *self = (main_memory_t){open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC), -1, -1};
    if (self->folder_fd < 0)
        return fault_errno(fault, "cannot read the main memory in %s (REFLEX_PRODUCTION_DIR)",
                           folder);
    self->database_fd = open_regular(self->folder_fd, DATABASE, O_RDONLY);
    if (self->database_fd < 0 && errno == ENOENT) {
        *ret_memory = NULL;
        return 0;
    }
    if (self->database_fd < 0 || lock(self) < 0)
        return fault_errno(fault, "cannot read %s/" DATABASE " as a regular file", folder);
    *ret_memory = self;
    self = NULL;
    return 0;
}

/* A file that does not exist is left out. `owner` may be NULL. */
static int copy_file(int from_fd, int to_fd, const char *name, const account_t *owner,
                     fault_t *fault)
{
    CLEANUP(fd_close) int in = open_regular(from_fd, name, O_RDONLY);
    if (in < 0)
        return errno == ENOENT ? 0 : fault_errno(fault, "cannot read %s as a regular file", name);
    CLEANUP(fd_close) int out = open_regular(to_fd, name, O_WRONLY | O_CREAT | O_EXCL);
    ssize_t size = out < 0 ? -1 : 1;
    while (size > 0)
        size = sendfile(out, in, NULL, COPY_BYTES_MAX);
    if (size < 0 || (owner && (fchown(out, owner->uid, owner->gid) < 0 || fsync(out) < 0)))
        return fault_errno(fault, "cannot copy %s", name);
    return 0;
}

int main_memory_copy(main_memory_t *self, int to_fd, fault_t *fault)
{
    for (size_t i = 0; i < MAIN_MEMORY_FILE_COUNT; i++) {
        /* With the log copied, runs may add to it: that leaves the database as it is. */
        if (self->index_fd >= 0 && string_is(main_memory_files[i], DATABASE))
            set_lock(self->index_fd, F_UNLCK, WAL_WRITE_LOCK, 1);
        if (copy_file(self->folder_fd, to_fd, main_memory_files[i], NULL, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

void main_memory_destroy(main_memory_t **self_p)
{
    if (!*self_p)
        return;
    fd_close(&(*self_p)->index_fd);
    fd_close(&(*self_p)->database_fd);
    fd_close(&(*self_p)->folder_fd);
    memory_free(self_p);
}

bool main_memory_is_in(const char *folder)
{
    CLEANUP(fd_close) int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; fd >= 0 && i < MAIN_MEMORY_FILE_COUNT; i++)
        if (faccessat(fd, main_memory_files[i], F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            return true;
    return false;
}

int main_memory_install(const char *from, const char *to, account_t owner, fault_t *fault)
{
    if (main_memory_is_in(to))
        return fault_set(fault, -EEXIST,
                         "%s has a main memory, and so has the backup; move that folder aside", to);
    if (file_make_parents(AT_FDCWD, to, fault) < 0)
        return fault_code(fault);
    if (mkdir(to, 0700) == 0 && chown(to, owner.uid, owner.gid) < 0)
        return fault_errno(fault, "cannot hand %s to the worker's user", to);
    CLEANUP(fd_close) int from_fd = open(from, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    CLEANUP(fd_close) int to_fd = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int r = from_fd < 0 || to_fd < 0 ? fault_errno(fault, "cannot use the folder %s", to) : 0;
    for (size_t i = 0; r == 0 && i < MAIN_MEMORY_FILE_COUNT; i++)
        r = copy_file(from_fd, to_fd, main_memory_files[i], &owner, fault);
    if (r == 0 && fsync(to_fd) < 0)
        r = fault_errno(fault, "cannot write in %s", to);
    if (r < 0)
        main_memory_remove(to);
    return r;
}

void main_memory_remove(const char *folder)
{
    CLEANUP(fd_close) int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; fd >= 0 && i < MAIN_MEMORY_FILE_COUNT; i++)
        unlinkat(fd, main_memory_files[i], 0);
}
