#include "base/cgroups.h"

#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>

#include "base/file.h"

#define TREE_PREFIX "/reflex-worker-"
#define REMOVE_TRIES 500
#define REMOVE_PAUSE_MS 10

/* Each line of /proc/self/cgroup is ID:CONTROLLERS:PATH; version 2's has no controllers. */
int cgroups_find_own(char **ret_path, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    if (file_read(AT_FDCWD, "/proc/self/cgroup", MIB, &text, fault) < 0)
        return fault_code(fault);
    int version = 0;
    bytes_t own = BYTES_NONE, line, id, controllers;
    for (bytes_t rest = buffer_bytes(&text); bytes_split(&rest, '\n', &line);) {
        if (!bytes_split(&line, ':', &id) || !bytes_split(&line, ':', &controllers))
            continue;
        if (bytes_is(controllers, "memory") || (controllers.size == 0 && !own.data)) {
            version = controllers.size > 0 ? 1 : 2;
            own = line;
        }
    }
    if (!own.data)
        return fault_set(fault, -ENOTSUP, "this kernel has no memory cgroup");
    *ret_path =
        string_format("/sys/fs/cgroup%s%.*s", version == 1 ? "/memory" : "", BYTES_FORMAT(own));
    return version;
}

bool cgroups_is_fleets_scope(const char *path)
{
    return fnmatch(CGROUP_SCOPE_PREFIX "*.scope", strrchr(path, '/') + 1, 0) == 0;
}

static int lock_folder(const char *path, int how)
{
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && flock(fd, how) == 0 ? fd_take(&fd) : -1;
}

int cgroups_make_tree(const char *own, char **ret_path, fault_t *fault)
{
    /* The lock on the parent keeps cgroups_each_leftover() from finding the new tree before the
     * tree is locked. */
    CLEANUP(fd_close) int parent_lock_fd = lock_folder(own, LOCK_SH);
    char *path = string_format("%s" TREE_PREFIX "XXXXXX", own);
    int fd = parent_lock_fd >= 0 && mkdtemp(path) ? lock_folder(path, LOCK_EX) : -1;
    if (fd < 0) {
        int r = fault_errno(fault, "cannot create a cgroup in %s", own);
        free(path);
        return r;
    }
    *ret_path = path;
    return fd;
}

/* Kills only the processes in the zygotes' cgroups, because in version 2 the worker itself is
 * inside its tree. */
static void kill_cells(const char *path)
{
    CLEANUP(memory_free) char *pattern = string_format("%s/zygote-*/cgroup.procs", path);
    CLEANUP(globfree) glob_t lists = {0};
    glob(pattern, GLOB_NOESCAPE, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        fault_t unused;
        CLEANUP(buffer_free) buffer_t pids = {0};
        file_read(AT_FDCWD, lists.gl_pathv[i], MIB, &pids, &unused);
        for (bytes_t rest = buffer_bytes(&pids), pid; bytes_split(&rest, '\n', &pid);)
            /* A process in another PID namespace is listed as 0. */
            if (strtol(pid.data, NULL, 10) > 0)
                kill((pid_t)strtol(pid.data, NULL, 10), SIGKILL);
    }
}

bool cgroups_remove_tree(const char *path)
{
    for (int tries = 0; tries < REMOVE_TRIES; tries++) {
        file_remove_all(path);
        if (access(path, F_OK) < 0)
            return true;
        kill_cells(path);
        poll(NULL, 0, REMOVE_PAUSE_MS);
    }
    return false;
}

void cgroups_each_leftover(void (*visit)(void *context, const char *path), void *context)
{
    fault_t unused; /* A host without a memory cgroup has no leftovers. */
    CLEANUP(memory_free) char *own = NULL;
    if (cgroups_find_own(&own, &unused) < 0)
        return;
    if (string_is(strrchr(own, '/') + 1, CGROUP_DAEMONS_LEAF))
        dirname(own);
    CLEANUP(memory_free) char *pattern = string_format("%s" TREE_PREFIX "??????", own);
    CLEANUP(globfree) glob_t trees = {0};
    int parent_lock_fd = lock_folder(own, LOCK_EX);
    if (parent_lock_fd >= 0)
        glob(pattern, GLOB_NOESCAPE | GLOB_ONLYDIR, NULL, &trees);
    fd_close(&parent_lock_fd);
    for (size_t i = 0; i < trees.gl_pathc; i++) {
        CLEANUP(fd_close) int fd = lock_folder(trees.gl_pathv[i], LOCK_SH | LOCK_NB);
        if (fd >= 0 && access(trees.gl_pathv[i], F_OK) == 0)
            visit(context, trees.gl_pathv[i]);
    }
}
