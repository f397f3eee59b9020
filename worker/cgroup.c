#include "worker/cgroup.h"

#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cgroups.h"
#include "base/file.h"
#include "base/log.h"

#define LEAVING_MS_MAX 2000
#define KILLS_LABEL "\noom_kill "

/* A counter: the number after `label` in `file`. */
typedef struct {
    const char *file, *label;
} counter_name_t;

typedef struct {
    const char *kind, *join, *limit, *swap;
    counter_name_t kills; /* Processes killed for memory, whoever's limit it was. */
    counter_name_t hits;  /* Times that this cgroup's own limit was reached. */
} cgroup_layout_t;

static const cgroup_layout_t version_1 = {
    .kind = "cgroup v1",
    .join = "tasks",
    .limit = "memory.limit_in_bytes",
    .swap = "memory.swappiness",
    .kills = {"memory.oom_control", KILLS_LABEL},
    .hits = {"memory.failcnt", ""},
};

static const cgroup_layout_t version_2 = {
    .kind = "cgroup v2",
    .join = "cgroup.procs",
    .limit = "memory.max",
    .swap = "memory.swap.max",
    .kills = {"memory.events", KILLS_LABEL},
    .hits = {"memory.events", "\noom "},
};

typedef struct {
    int fd;
    const char *label;
    int64_t value;
} counter_t;

struct cgroup {
    const cgroup_layout_t *layout;
    char *path;
    int lock_fd;
    pid_t janitor;
    int janitor_fd; /* The janitor removes the tree when this descriptor closes. */
};

struct memory_group {
    char *path;
    int limit_fd;
    int64_t limit_bytes;
    counter_t kills, hits;
};

static int write_control(const char *folder, const char *name, bytes_t value, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", folder, name);
    return file_write(AT_FDCWD, path, 0, value, fault);
}

static int read_control(const char *folder, const char *name, buffer_t *out, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", folder, name);
    return file_read(AT_FDCWD, path, MIB, out, fault);
}

static int open_control(const char *folder, const char *name, int flags)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", folder, name);
    return open(path, flags | O_CLOEXEC);
}

/* Moves every process of the cgroup `own` into a leaf, because a version 2 cgroup that holds
 * processes cannot pass the memory controller on. This is done only to a cgroup that was delegated
 * to this fleet: its own scope, or one that the operator says was delegated. */
static int take_over(char *own, fault_t *fault)
{
    if (string_is(strrchr(own, '/') + 1, CGROUP_DAEMONS_LEAF))
        dirname(own); /* An earlier worker has moved the processes already. */
    CLEANUP(memory_free) char *leaf = string_format("%s/" CGROUP_DAEMONS_LEAF, own);
    if (mkdir(leaf, 0755) < 0 && errno != EEXIST)
        return fault_errno(fault, "cannot create %s", leaf);
    /* This may take several rounds, since the processes may fork while they are being moved. */
    for (int tries = 0; tries < 10; tries++) {
        CLEANUP(buffer_free) buffer_t pids = {0};
        if (read_control(own, "cgroup.procs", &pids, fault) < 0)
            break;
        for (bytes_t rest = buffer_bytes(&pids), pid; bytes_split(&rest, '\n', &pid);)
            write_control(leaf, "cgroup.procs", pid, fault);
        if (write_control(own, "cgroup.subtree_control", bytes_of("+memory"), fault) == 0)
            return 0;
    }
    return fault_code(fault);
}

static int check_hands_down_memory(const char *own, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t controllers = {0};
    if (read_control(own, "cgroup.subtree_control", &controllers, fault) < 0 ||
        !strstr(controllers.data, "memory"))
        return fault_set(fault, -ENOTSUP, "no cgroup is delegated to the worker");
    return 0;
}

/* The janitor is a small process that waits for the worker to exit, and then removes the worker's
 * cgroups. It holds the tree's lock as its standard output. */
static _Noreturn void janitor_main(const char *path, int lock_fd, int worker_fd)
{
    prctl(PR_SET_NAME, "reflex-janitor");
    setsid();
    dup2(worker_fd, STDIN_FILENO);
    dup2(lock_fd, STDOUT_FILENO);
    close_range(STDOUT_FILENO + 1, ~0U, 0);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
    cgroups_remove_tree(path);
    _exit(0);
}

static int start_janitor(cgroup_t *self, fault_t *fault)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fault_errno(fault, "cannot make a pipe");
    self->janitor_fd = ends[1];
    self->janitor = fork();
    if (self->janitor == 0)
        janitor_main(self->path, self->lock_fd, ends[0]);
    fd_close(&ends[0]);
    return self->janitor < 0 ? fault_errno(fault, "cannot fork") : 0;
}

static void remove_leftover(void *context, const char *path)
{
    (void)context;
    if (cgroups_remove_tree(path))
        log_info("leftover_removed", "the cgroup %s, of a worker that was killed", path);
}

static int make_tree(cgroup_t *self, const char *own, account_t owner, fault_t *fault)
{
    cgroups_each_leftover(remove_leftover, NULL);
    self->lock_fd = cgroups_make_tree(own, &self->path, fault);
    if (self->lock_fd < 0)
        return fault_code(fault);
    int r = start_janitor(self, fault);
    if (r < 0) {
        rmdir(self->path);
        return r;
    }
    if (chown(self->path, owner.uid, owner.gid) < 0)
        return fault_errno(fault, "cannot hand %s to the worker's user", self->path);
    if (self->layout == &version_1)
        return 0;
    return write_control(self->path, "cgroup.subtree_control", bytes_of("+memory"), fault);
}

/* To move a process, version 2 wants write access to the cgroup that holds both places. */
static int enter_tree(const cgroup_t *self, account_t owner, fault_t *fault)
{
    CLEANUP(memory_free) char *leaf = string_format("%s/worker", self->path);
    CLEANUP(memory_free) char *procs = string_format("%s/cgroup.procs", self->path);
    if (chown(procs, owner.uid, owner.gid) < 0 || mkdir(leaf, 0755) < 0)
        return fault_errno(fault, "cannot create %s", leaf);
    return write_control(leaf, "cgroup.procs", bytes_of("0"), fault);
}

int cgroup_new(const settings_t *settings, account_t owner, cgroup_t **ret_cgroup, fault_t *fault)
{
    const char *mode = settings->cgroup ? settings->cgroup : "auto";
    bool delegated = strcasecmp(mode, "delegated") == 0;
    if (strcasecmp(mode, "off") == 0)
        return fault_set(fault, -ENOTSUP, "REFLEX_CGROUP is off");
    if (!delegated && strcasecmp(mode, "auto") != 0)
        return fault_set(fault, -EINVAL, "REFLEX_CGROUP must be auto, delegated or off, not '%s'",
                         mode);

    CLEANUP(memory_free) char *own = NULL;
    int r = cgroups_find_own(&own, fault);
    const cgroup_layout_t *layout = r == 1 ? &version_1 : &version_2;
    if (r == 2)
        r = delegated || cgroups_is_fleets_scope(own) ? take_over(own, fault)
                                                      : check_hands_down_memory(own, fault);
    if (r < 0)
        return -ENOTSUP;

    cgroup_t *self = memory_new(1, sizeof(*self));
    *self = (cgroup_t){layout, .janitor_fd = -1};
    if (make_tree(self, own, owner, fault) < 0 ||
        (layout == &version_2 && enter_tree(self, owner, fault) < 0)) {
        cgroup_destroy(&self);
        return -ENOTSUP;
    }
    *ret_cgroup = self;
    return 0;
}

void cgroup_destroy(cgroup_t **self_p)
{
    cgroup_t *self = *self_p;
    if (!self)
        return;
    fd_close(&self->lock_fd);
    fd_close(&self->janitor_fd);
    /* In version 2 the worker is inside the tree, so the janitor can remove it only after we
     * exit. */
    if (self->janitor > 0 && self->layout == &version_1)
        waitpid(self->janitor, NULL, 0);
    free(self->path);
    memory_free(self_p);
}

const char *cgroup_kind(const cgroup_t *self)
{
    return self->layout->kind;
}

int memory_group_new(const cgroup_t *cgroup, memory_group_t **ret_group, int *ret_join_fd,
                     fault_t *fault)
{
    const cgroup_layout_t *layout = cgroup->layout;
    memory_group_t *self = memory_new(1, sizeof(*self));
    *self = (memory_group_t){string_format("%s/zygote-XXXXXX", cgroup->path), -1,
                             .kills = {-1, layout->kills.label}, .hits = {-1, layout->hits.label}};
    if (!mkdtemp(self->path) ||
        (self->limit_fd = open_control(self->path, layout->limit, O_WRONLY)) < 0 ||
        (self->kills.fd = open_control(self->path, layout->kills.file, O_RDONLY)) < 0 ||
        (self->hits.fd = open_control(self->path, layout->hits.file, O_RDONLY)) < 0 ||
        (*ret_join_fd = open_control(self->path, layout->join, O_WRONLY)) < 0) {
        int r = fault_errno(fault, "cannot create the cgroup %s", self->path);
        memory_group_destroy(&self);
        return r;
    }
    /* The limit does not cover swap. A kernel without swap has no such file. */
    write_control(self->path, layout->swap, bytes_of("0"), fault);
    *ret_group = self;
    return 0;
}

void memory_group_destroy(memory_group_t **self_p)
{
    memory_group_t *self = *self_p;
    if (!self)
        return;
    fd_close(&self->limit_fd);
    fd_close(&self->kills.fd);
    fd_close(&self->hits.fd);
    /* A resident's init is not our child, so we cannot wait for it. It exits just after its last
     * message. */
    for (int ms = 0; ms < LEAVING_MS_MAX && rmdir(self->path) < 0 && errno == EBUSY; ms++)
        poll(NULL, 0, 1);
    free(self->path);
    memory_free(self_p);
}

int memory_group_limit(memory_group_t *self, int64_t bytes, fault_t *fault)
{
    if (bytes != self->limit_bytes && dprintf(self->limit_fd, "%" PRId64, bytes) < 0)
        return fault_errno(fault, "cannot set the memory limit of %s", self->path);
    self->limit_bytes = bytes;
    return 0;
}

static bool has_risen(counter_t *counter)
{
    char text[512];
    ssize_t size = pread(counter->fd, text, sizeof(text) - 1, 0);
    text[MAX(size, 0)] = '\0';
    const char *line = strstr(text, counter->label);
    int64_t before = counter->value;
    if (line)
        counter->value = strtoll(line + strlen(counter->label), NULL, 10);
    return counter->value > before;
}

int cgroup_open_own_kills(void)
{
    CLEANUP(memory_free) char *own = NULL;
    int version = cgroups_find_own(&own, &(fault_t){0});
    const cgroup_layout_t *layout = version == 1 ? &version_1 : &version_2;
    return version < 0 ? -1 : open_control(own, layout->kills.file, O_RDONLY);
}

int64_t cgroup_read_kills(int kills_fd)
{
    counter_t kills = {kills_fd, KILLS_LABEL};
    has_risen(&kills);
    return kills.value;
}

shortage_t memory_group_shortage(memory_group_t *self)
{
    bool hit_own_limit = has_risen(&self->hits);
    return !has_risen(&self->kills) ? SHORTAGE_NONE : hit_own_limit ? SHORTAGE_OWN : SHORTAGE_HOSTS;
}
