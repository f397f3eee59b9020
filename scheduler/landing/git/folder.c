#include "scheduler/landing/git/folder.h"

#include <dirent.h>
#include <ftw.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"

#define PREFIX "mirror-"
#define URL_HASH_BYTES 8
#define MIRRORS_MAX 8
/* This outlasts the time that a dead scheduler's keeper takes to let go (runner.h). */
#define LOCK_WAIT_MS 1000
#define LOCK_RETRY_US 20000
#define TIDY_EVERY_S 3600
#define UNUSED_FOR_S ((time_t)7 * 24 * 3600)

/* Nothing is synced, since a mirror that a crash has damaged is made again. No ref leads to a
 * candidate, so gc keeps it only by its age. */
static char *format_config(const char *hash_name)
{
    return string_format("[core]\nrepositoryFormatVersion = 1\nbare = true\nfsync = none\n"
                         "hooksPath = /dev/null\nattributesFile = /dev/null\n"
                         "protectHFS = true\nprotectNTFS = true\n"
                         "[extensions]\nobjectFormat = %s\n"
                         "[gc]\nautoDetach = false\nwriteCommitGraph = false\n"
                         "pruneExpire = 1.day.ago\n"
                         "[maintenance]\nauto = false\n"
                         "[repack]\nwriteBitmaps = false\nupdateServerInfo = false\n",
                         hash_name);
}

static bool has_our_config(const folder_t *self)
{
    CLEANUP(buffer_free) buffer_t found = {0};
    CLEANUP(memory_free) char *of_sha1 = format_config("sha1");
    CLEANUP(memory_free) char *of_sha256 = format_config("sha256");
    fault_t missing;
    return file_read(self->fd, "git/config", 4 * KIB, &found, &missing) == 0 &&
           (bytes_is(buffer_bytes(&found), of_sha1) || bytes_is(buffer_bytes(&found), of_sha256));
}

int folder_make_repository(folder_t *self, const char *hash_name, fault_t *fault)
{
    CLEANUP(memory_free) char *config = format_config(hash_name);
    const char *files[][2] = {
        {"git/HEAD", "ref: refs/heads/none\n"},
        {"git/refs/.keep", ""},
        {"git/objects/pack/.keep", ""},
        /* This outranks the repository's attributes, which some releases of git would read. */
        {"git/info/attributes",
         "* !diff !merge !filter !text !eol !ident !working-tree-encoding\n"},
        {"git/config", config}, /* It is the last, since it says that the others are there. */
    };
    folder_remove_repository(self);
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        if (file_make_parents(self->fd, files[i][0], fault) < 0 ||
            file_write(self->fd, files[i][0], O_CREAT | O_EXCL, bytes_of(files[i][1]), fault) < 0)
            return fault_wrap(fault, "cannot make a mirror in %s", self->parent);
    self->has_repository = true;
    return 0;
}

/* The configuration goes first, so that what a kill leaves does not pass for a repository. */
void folder_remove_repository(folder_t *self)
{
    unlinkat(self->fd, "git/config", 0);
    file_remove_all(self->repository);
    self->has_repository = false;
}

static int remove_if_lock(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type;
    if (string_is(strrchr(path + walk->base, '.'), ".lock"))
        unlink(path);
    return 0;
}

static int is_leftover(const struct dirent *entry)
{
    const char *name = entry->d_name, *suffix = strrchr(name, '.');
    return string_is(suffix, ".lock") || string_is(suffix, ".new") || string_is(name, "gc.pid") ||
           (suffix != name && string_is(suffix, ".keep")) ||
           strncmp(name + (name[0] == '.'), "tmp", strlen("tmp")) == 0;
}

static void remove_leftovers_in(const folder_t *self, const char *folder)
{
    CLEANUP(memory_free) struct dirent **found = NULL;
    for (int i = scandirat(self->fd, folder, &found, is_leftover, NULL) - 1; i >= 0; i--) {
        CLEANUP(memory_free) char *path = string_format("%s/%s", folder, found[i]->d_name);
        unlinkat(self->fd, path, 0);
        free(found[i]);
    }
}

void folder_clear_leftovers(const folder_t *self)
{
    CLEANUP(memory_free) char *refs = string_format("%s/refs", self->repository);
    nftw(refs, remove_if_lock, 16, FTW_PHYS);
    remove_leftovers_in(self, "git");
    remove_leftovers_in(self, "git/objects/pack");
}

/* Whoever owns the parent could put a repository with their own hooks in the mirror's place. */
static int open_parent(folder_t *self, const char *parent, fault_t *fault)
{
    struct stat status;
    if (file_make_parents(AT_FDCWD, parent, fault) < 0)
        return fault_code(fault);
    if ((mkdir(parent, 0700) < 0 && errno != EEXIST) || !(self->parent = realpath(parent, NULL)) ||
        stat(self->parent, &status) < 0)
        return fault_errno(fault, "cannot make the folder %s", parent);
    if (status.st_uid != geteuid() && status.st_uid != 0)
        return fault_set(fault, -EPERM, "the folder %s is another user's", parent);
    return 0;
}

/* Returns -EBUSY if another holds the lock, or has just removed the folder. */
static int try_lock(const char *path, int *ret_fd, fault_t *fault)
{
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat held, named;
    if (fd < 0 || fstat(fd, &held) < 0)
        return fault_errno(fault, "cannot open %s", path);
    if (held.st_uid != geteuid())
        return fault_set(fault, -EPERM, "the folder %s is another user's", path);
    int r = flock(fd, LOCK_EX | LOCK_NB);
    if (r < 0 && errno != EWOULDBLOCK)
        return fault_errno(fault, "cannot lock %s", path);
    if (r < 0 || lstat(path, &named) < 0 || named.st_ino != held.st_ino)
        return fault_set(fault, -EBUSY, "another scheduler is using %s", path);
    *ret_fd = fd_take(&fd);
    return 0;
}

static int lock(folder_t *self, const char *path, int64_t wait_ms, runner_t *runner, fault_t *fault)
{
    for (int64_t deadline_ms = clock_ms() + wait_ms;; usleep(LOCK_RETRY_US)) {
        if (mkdir(path, 0700) < 0 && errno != EEXIST)
            return fault_errno(fault, "cannot make the folder %s", path);
        int r = try_lock(path, &self->fd, fault);
        if (r != -EBUSY || clock_ms() >= deadline_ms)
            return r;
        if (runner_check(runner, fault) < 0)
            return fault_code(fault);
    }
}

static int prepare(folder_t *self, const char *path, fault_t *fault)
{
    self->repository = string_format("%s/git", path);
    self->temporary = string_format("%s/tmp", path);
    futimens(self->fd, NULL);
    file_remove_all(self->temporary);
    if (mkdir(self->temporary, 0700) < 0 && errno != EEXIST)
        return fault_errno(fault, "cannot make the folder %s", self->temporary);
    self->has_repository = has_our_config(self);
    if (!self->has_repository)
        folder_remove_repository(self);
    folder_clear_leftovers(self);
    return folder_set_branch(self, NULL, NULL, fault);
}

int folder_open(folder_t *self, const char *parent, int64_t project_id, const char *url,
                runner_t *runner, fault_t *fault)
{
    unsigned char hash[crypto_hash_sha256_BYTES];
    char digits[2 * URL_HASH_BYTES + 1];
    crypto_hash_sha256(hash, (const unsigned char *)url, strlen(url));
    sodium_bin2hex(digits, sizeof(digits), hash, URL_HASH_BYTES);
    if (open_parent(self, parent, fault) < 0)
        return fault_code(fault);
    for (int number = 1; number <= MIRRORS_MAX; number++) {
        CLEANUP(memory_free)
        char *path = string_format("%s/" PREFIX "%" PRId64 "-%s-%d", self->parent, project_id,
                                   digits, number);
        int r = lock(self, path, number == 1 ? LOCK_WAIT_MS : 0, runner, fault);
        if (r != -EBUSY)
            return r < 0 ? r : prepare(self, path, fault);
    }
    return fault_code(fault);
}

void folder_close(folder_t *self)
{
    fd_close(&self->fd);
    free(self->parent);
    free(self->repository);
    free(self->temporary);
    *self = FOLDER_NONE;
}

int folder_set_branch(const folder_t *self, const char *name, const char *commit, fault_t *fault)
{
    CLEANUP(memory_free) char *heads = string_format("%s/refs/heads", self->repository);
    file_remove_all(heads);
    if (!name)
        return 0;
    CLEANUP(memory_free) char *path = string_format("git/refs/heads/%s", name);
    if (file_make_parents(self->fd, path, fault) < 0 ||
        file_write(self->fd, path, O_CREAT | O_EXCL, bytes_of(commit), fault) < 0)
        return fault_wrap(fault, "cannot write to a mirror in %s", self->parent);
    return 0;
}

bool folder_take_turn_to_tidy(const folder_t *self)
{
    struct stat status;
    if (fstatat(self->fd, "tidied", &status, 0) == 0 && time(NULL) - status.st_mtime < TIDY_EVERY_S)
        return false;
    CLEANUP(fd_close) int fd = openat(self->fd, "tidied", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 && futimens(fd, NULL) == 0;
}

/* The whole name must fit, since the parent may be a folder that has other things too. */
static int is_mirror(const struct dirent *entry)
{
    int size = 0;
    (void)sscanf(entry->d_name, PREFIX "%*[0-9]-%*16[0-9a-f]-%*1[0-9]%n", &size);
    return size > 0 && !entry->d_name[size];
}

static int64_t project_of(const struct dirent *entry)
{
    return strtoll(entry->d_name + strlen(PREFIX), NULL, 10);
}

size_t folder_list_projects(const char *parent, int64_t **ret_ids)
{
    CLEANUP(memory_free) struct dirent **found = NULL;
    int count = scandir(parent, &found, is_mirror, NULL);
    *ret_ids = memory_new(MAX(count, 1), sizeof(**ret_ids));
    for (int i = 0; i < count; i++) {
        (*ret_ids)[i] = project_of(found[i]);
        free(found[i]);
    }
    return MAX(count, 0);
}

void folder_remove_unused(const char *parent, int64_t removed_project_id)
{
    CLEANUP(memory_free) struct dirent **found = NULL;
    for (int i = scandir(parent, &found, is_mirror, NULL) - 1; i >= 0; i--) {
        CLEANUP(memory_free) char *path = string_format("%s/%s", parent, found[i]->d_name);
        CLEANUP(fd_close) int fd = -1;
        struct stat status;
        fault_t in_use;
        bool is_unused = project_of(found[i]) == removed_project_id ||
                         (lstat(path, &status) == 0 && time(NULL) - status.st_mtime > UNUSED_FOR_S);
        if (is_unused && try_lock(path, &fd, &in_use) == 0)
            file_remove_all(path);
        free(found[i]);
    }
}
