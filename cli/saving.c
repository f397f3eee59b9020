#include "cli/saving.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/tree.h"

#define MARK "user.reflex.saved"

typedef struct {
    const chunk_store_t *store;
    const char *folder, *inside;
    int folder_fd;
    bool updates;
    bool writes; /* false in the first pass, which only looks for files in the way */
} saving_t;

/* Opens the folder that holds `*path`, and leaves only the file's name in that. Returns the
 * descriptor, or -1 with errno set. */
static int open_parent(const saving_t *self, const char **path)
{
    int fd = fcntl(self->folder_fd, F_DUPFD_CLOEXEC, 0);
    for (const char *slash; fd >= 0 && (slash = strchr(*path, '/')); *path = slash + 1) {
        CLEANUP(memory_free) char *name = bytes_string((bytes_t){*path, slash - *path});
        CLEANUP(fd_close) int above = fd;
        fd = self->writes && mkdirat(above, name, 0777) < 0 && errno != EEXIST
                 ? -1
                 : openat(above, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}

static int in_the_way(const saving_t *self, const char *path, fault_t *fault)
{
    return fault_set(fault, -EEXIST,
                     "another file or a link is in the way of %s/%s, so the run's files were not "
                     "saved; give %s an empty folder, or move that away",
                     self->folder, path, self->updates ? "--artifacts" : "--files");
}

/* Returns 1 if the regular file `name` holds the payload's value. */
static int has_content(const saving_t *self, int at, const char *name, bytes_t payload,
                       fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t found = {0};
    CLEANUP(buffer_free) buffer_t wanted = {0};
    if (file_read(at, name, payload_size(payload), &found, fault) < 0 ||
        payload_read(self->store, payload, &wanted, fault) < 0)
        return fault_code(fault);
    return bytes_equal(buffer_bytes(&found), buffer_bytes(&wanted));
}

/* A file's mark is its size and its time as it was saved, so any later write voids the mark. The
 * caller frees the text. */
static char *mark_of(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return string_format("%jd %jd.%ld", (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                         status.st_mtim.tv_nsec);
}

static int open_file(int at, const char *name)
{
    return openat(at, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static bool is_marked(int at, const char *name)
{
    CLEANUP(fd_close) int fd = open_file(at, name);
    CLEANUP(memory_free) char *wanted = mark_of(fd);
    char found[64] = {0};
    return fgetxattr(fd, MARK, found, sizeof(found) - 1) > 0 && string_is(found, wanted);
}

static void mark(int at, const char *name)
{
    CLEANUP(fd_close) int fd = open_file(at, name);
    CLEANUP(memory_free) char *text = mark_of(fd);
    fsetxattr(fd, MARK, text, strlen(text), 0);
}

static int create(const saving_t *self, int at, const char *name, bytes_t payload, bool replaces,
                  fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t content = {0};
    if (payload_read(self->store, payload, &content, fault) < 0)
        return fault_code(fault);
    if (replaces)
        unlinkat(at, name, 0);
    int r = file_write(at, name, O_CREAT | O_EXCL, buffer_bytes(&content), fault);
    if (r < 0 && r != -EEXIST)
        unlinkat(at, name, 0); /* Half a file would be in the way of the next try. */
    if (r == 0 && self->updates)
        mark(at, name);
    return r < 0 ? fault_wrap(fault, "in %s", self->folder) : 0;
}

static int visit(void *context, const char *path_in_tree, bytes_t payload, fault_t *fault)
{
    const saving_t *self = context;
    CLEANUP(memory_free)
    char *path = self->inside ? string_format("%s/%s", self->inside, path_in_tree)
                              : string_format("%s", path_in_tree);
    const char *name = path;
    struct stat status;
    CLEANUP(fd_close) int at = open_parent(self, &name);
    if (at >= 0 && fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (self->updates && S_ISREG(status.st_mode) && is_marked(at, name))
            return self->writes ? create(self, at, name, payload, true, fault) : 0;
        if (!S_ISREG(status.st_mode) || status.st_size != payload_size(payload))
            return in_the_way(self, path, fault);
        int r = self->writes ? 1 : has_content(self, at, name, payload, fault);
        return r == 0 ? in_the_way(self, path, fault) : MIN(r, 0);
    }
    if (errno == ENOTDIR)
        return in_the_way(self, path, fault);
    if (errno != ENOENT)
        return fault_errno(fault, "cannot write %s/%s", self->folder, path);
    return self->writes ? create(self, at, name, payload, false, fault) : 0;
}

static int save(saving_t self, bytes_t manifest, fault_t *fault)
{
    CLEANUP(memory_free) char *below = string_format("%s/", self.folder);
    if (file_make_parents(AT_FDCWD, below, fault) < 0)
        return fault_code(fault);
    CLEANUP(fd_close) int fd = open(self.folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fault_errno(fault, "cannot use the folder %s", self.folder);
    self.folder_fd = fd;
    if (tree_each(manifest, visit, &self, fault) < 0)
        return fault_code(fault);
    /* A run with no files has its subfolder too. If this fails, so does the first file. */
    if (self.inside)
        mkdirat(fd, self.inside, 0777);
    self.writes = true;
    return tree_each(manifest, visit, &self, fault);
}

int saving_write_tree(bytes_t manifest, const chunk_store_t *store, const char *folder,
                      const char *inside, fault_t *fault)
{
    return save((saving_t){store, folder, inside}, manifest, fault);
}

int saving_update_tree(bytes_t manifest, const chunk_store_t *store, const char *folder,
                       fault_t *fault)
{
    return save((saving_t){store, folder, .updates = true}, manifest, fault);
}
