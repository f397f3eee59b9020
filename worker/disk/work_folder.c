#include "worker/disk/work_folder.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mailbox.h"
#include "base/process.h"
#include "base/spawn.h"

#define TRASH "trash"
#define MAKER_FILE "maker"
#define TEMPORARY_PARENT WORK_FOLDER_TEMPORARY "/reflex-worker-%u"
#define WORKERS_MAX 1024
#define REMOVALS_AT_ONCE 64
#define IDLE_MS 60000
#define INODES_FREE_MIN 1024

struct work_folder {
    char *path;
    int fd; /* This holds the lock. */
    int program_fd;
    bool is_temporary;
    mailbox_t *trash; /* The paths that are to be removed. */
    pthread_t remover;
    bool has_remover;
};

/* `arguments` begins with two free places, for reflex-cell's own arguments. */
static int start_as_owner(const work_folder_t *self, char **arguments, int output_fd,
                          pid_t *ret_pid, fault_t *fault)
{
    CLEANUP(memory_free) char *program = string_format("/proc/self/fd/%d", self->program_fd);
    CLEANUP(fd_close) int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    arguments[0] = "reflex-cell";
    arguments[1] = AS_OWNER_OPTION;
    int r = spawn(program, arguments, (char *[]){"LC_ALL=C", "PATH=/usr/bin:/bin", NULL},
                  (int[]){null_fd, output_fd < 0 ? null_fd : output_fd, null_fd}, ret_pid);
    return r < 0 ? fault_set(fault, -EIO, "cannot start %s: %s", arguments[2], strerror(-r)) : 0;
}

static void remove_some(work_folder_t *self, char *first)
{
    enum {
        FIRST_PATH = 5
    };
    char *arguments[FIRST_PATH + REMOVALS_AT_ONCE + 1] = {[2] = "rm", "-rf", "--", first};
    for (size_t i = 1; i < REMOVALS_AT_ONCE && arguments[FIRST_PATH + i - 1]; i++)
        arguments[FIRST_PATH + i] = mailbox_take(self->trash);
    fault_t fault;
    pid_t pid;
    int status = 0;
    if (start_as_owner(self, arguments, -1, &pid, &fault) < 0 || waitpid(pid, &status, 0) < 0 ||
        status != 0)
        log_warning("trash_left", "%s/" TRASH " could not be emptied; the next start tries again",
                    self->path);
    for (char **path = arguments + FIRST_PATH; *path; path++)
        free(*path);
}

static void *run_remover(void *argument)
{
    work_folder_t *self = argument;
    for (bool is_closed = false;;) {
        char *path = mailbox_wait(self->trash, IDLE_MS);
        if (path)
            remove_some(self, path);
        else if (is_closed)
            return NULL;
        is_closed = mailbox_is_closed(self->trash);
    }
}

static uint64_t new_id(void)
{
    uint64_t id;
    randombytes_buf(&id, sizeof(id));
    return id | 1; /* 0 stands for no folder. */
}

static void discard(work_folder_t *self, const char *path)
{
    CLEANUP(memory_free) char *target = string_format(TRASH "/" DISK_ID, new_id());
    if (renameat(self->fd, path, self->fd, target) == 0)
        mailbox_put(self->trash, string_format("%s/%s", self->path, target));
}

void work_folder_discard(work_folder_t *self, const char *area, uint64_t id)
{
    CLEANUP(memory_free) char *path = string_format("%s/" DISK_ID, area, id);
    discard(self, path);
}

/* Anyone can create a name in /var/tmp first. */
static int make_temporary_parent(const char *path, fault_t *fault)
{
    struct stat status;
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return fault_errno(fault, "cannot create %s", path);
    if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return fault_set(fault, -EPERM, "%s is not a folder of the worker's user", path);
    return 0;
}

static int lock_own_folder(work_folder_t *self, const char *parent, fault_t *fault)
{
    for (int number = 1; number <= WORKERS_MAX; number++) {
        free(self->path);
        self->path = string_format("%s/worker-%d", parent, number);
        if (mkdir(self->path, 0700) < 0 && errno != EEXIST)
            return fault_errno(fault, "the worker's user (%u) cannot create a folder in it",
                               geteuid());
        self->fd = open(self->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (self->fd >= 0 && flock(self->fd, LOCK_EX | LOCK_NB) == 0)
            return 0;
        fd_close(&self->fd);
    }
    return fault_set(fault, -EBUSY, "none of its folders can be locked");
}

/* An overlay that is mounted without privilege marks folders with attributes named user.overlay.*.
 * Without those, the kernel mounts it anyway, and later fails to replace a folder. */
static int check_file_system(const work_folder_t *self, fault_t *fault)
{
    struct statfs status;
    if (fstatfs(self->fd, &status) < 0)
        return fault_errno(fault, "cannot examine its file system");
    if (status.f_type == OVERLAYFS_SUPER_MAGIC)
        return fault_set(fault, -ENOTSUP, "it is on an overlay, which cannot hold another");
    if (status.f_flags & ST_NOEXEC)
        return fault_set(fault, -ENOTSUP, "its file system is mounted noexec");
    if (fsetxattr(self->fd, "user.reflex", "", 0, 0) < 0)
        return fault_errno(fault, "its file system takes no extended attributes");
    return 0;
}

int is_not_hidden(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void resume_removals(work_folder_t *self)
{
    CLEANUP(memory_free) struct dirent **entries = NULL;
    int count = scandirat(self->fd, TRASH, &entries, is_not_hidden, NULL);
    for (int i = 0; i < count; i++) {
        mailbox_put(self->trash, string_format("%s/" TRASH "/%s", self->path, entries[i]->d_name));
        free(entries[i]);
    }
}

static int make_area(const work_folder_t *self, const char *area, fault_t *fault)
{
    return mkdirat(self->fd, area, 0700) < 0 && errno != EEXIST
               ? fault_errno(fault, "cannot create %s", area)
               : 0;
}

/* Another build may lay its files out differently. And nothing here is synced to the disk, which
 * would cost seconds, so a host that lost power may have lost any part of a file. */
static void describe_maker(const work_folder_t *self, buffer_t *out)
{
    struct stat program = {0};
    fstat(self->program_fd, &program);
    file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, out, &(fault_t){0});
    buffer_format(out, "%jd %jd\n", (intmax_t)program.st_size, (intmax_t)program.st_mtime);
}

/* Clears away what the worker before this one left, if it was killed. */
static int tidy(work_folder_t *self, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t maker = {0};
    describe_maker(self, &maker);
    if (make_area(self, TRASH, fault) < 0)
        return fault_code(fault);
    resume_removals(self);
    if (unlinkat(self->fd, DISK_JOBS, AT_REMOVEDIR) < 0)
        discard(self, DISK_JOBS);
    CLEANUP(buffer_free) buffer_t before = {0};
    file_read(self->fd, MAKER_FILE, MIB, &before, fault);
    bool is_same = !self->is_temporary && bytes_equal(buffer_bytes(&before), buffer_bytes(&maker));
    if (!is_same && unlinkat(self->fd, DISK_KEPT, AT_REMOVEDIR) < 0)
        discard(self, DISK_KEPT);
    if (make_area(self, DISK_JOBS, fault) < 0 || make_area(self, DISK_KEPT, fault) < 0)
        return fault_code(fault);
    return file_write(self->fd, MAKER_FILE, O_CREAT | O_TRUNC, buffer_bytes(&maker), fault);
}

int work_folder_new(const char *parent, int program_fd, work_folder_t **ret_folder, fault_t *fault)
{
    CLEANUP(work_folder_destroy) work_folder_t *self = memory_new(1, sizeof(*self));
    *self = (work_folder_t){NULL, -1, program_fd, !parent, mailbox_new()};
    CLEANUP(memory_free) char *temporary = string_format(TEMPORARY_PARENT, geteuid());
    if ((!parent && make_temporary_parent(temporary, fault) < 0) ||
        lock_own_folder(self, parent ? parent : temporary, fault) < 0 ||
        check_file_system(self, fault) < 0 ||
        process_start_thread(&self->remover, run_remover, self, fault) < 0)
        return fault_code(fault);
    self->has_remover = true;
    if (tidy(self, fault) < 0)
        return fault_code(fault);
    *ret_folder = self;
    self = NULL;
    return 0;
}

void work_folder_destroy(work_folder_t **self_p)
{
    work_folder_t *self = *self_p;
    if (!self)
        return;
    if (self->has_remover) {
        if (self->is_temporary && unlinkat(self->fd, DISK_KEPT, AT_REMOVEDIR) < 0)
            discard(self, DISK_KEPT);
        mailbox_close(self->trash);
        pthread_join(self->remover, NULL);
    }
    mailbox_destroy(&self->trash);
    fd_close(&self->fd);
    free(self->path);
    memory_free(self_p);
}

const char *work_folder_path(const work_folder_t *self)
{
    return self->path;
}

int work_folder_fd(const work_folder_t *self)
{
    return self->fd;
}

int work_folder_add(const work_folder_t *self, const char *area, uint64_t *ret_id, fault_t *fault)
{
    uint64_t id = new_id();
    CLEANUP(memory_free) char *path = string_format("%s/" DISK_ID, area, id);
    int fd = mkdirat(self->fd, path, 0700) < 0
                 ? -1
                 : openat(self->fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fault_set(fault, -EIO, "cannot create a folder in REFLEX_WORK_DIR: %s",
                         strerror(errno));
    *ret_id = id;
    return fd;
}

int64_t work_folder_free_bytes(const work_folder_t *self)
{
    struct statfs status = {0};
    fstatfs(self->fd, &status);
    /* A file system that makes inodes as it needs them says that it has none at all. */
    bool lacks_inodes = status.f_files > 0 && status.f_ffree < INODES_FREE_MIN;
    return lacks_inodes ? 0 : (int64_t)(status.f_bavail * status.f_bsize);
}

static bool is_empty(const work_folder_t *self, const char *area)
{
    CLEANUP(memory_free) struct dirent **entries = NULL;
    int count = scandirat(self->fd, area, &entries, is_not_hidden, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    return count <= 0;
}

/* A folder moves from the first of these to the second, so this order misses none. */
bool work_folder_has_passing_files(const work_folder_t *self)
{
    return !is_empty(self, DISK_JOBS) || !is_empty(self, TRASH);
}

int measurement_start(measurement_t *self, const work_folder_t *folder, const char *area,
                      uint64_t id, fault_t *fault)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fault_errno(fault, "cannot make a pipe");
    self->output_fd = ends[0];
    CLEANUP(memory_free) char *path = string_format("%s/%s/" DISK_ID, folder->path, area, id);
    int r = start_as_owner(folder, (char *[]){NULL, NULL, "du", "-sB1", "--", path, NULL}, ends[1],
                           &self->pid, fault);
    fd_close(&ends[1]);
    if (r < 0)
        measurement_cancel(self);
    return r;
}

/* du's status is ignored. It fails if a file vanishes meanwhile, and still gives the total. */
int measurement_finish(measurement_t *self, int64_t *ret_bytes, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t said = {0};
    fd_read_all(self->output_fd, MIB, &said);
    measurement_cancel(self);
    if (said.size == 0)
        return fault_set(fault, -EIO, "du could not measure a folder in REFLEX_WORK_DIR");
    *ret_bytes = strtoll(said.data, NULL, 10);
    return 0;
}

void measurement_cancel(measurement_t *self)
{
    spawn_end(&self->pid);
    fd_close(&self->output_fd);
}
