#include "cli/local/leftovers.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "base/cgroups.h"
#include "base/file.h"
#include "cli/local/postgres.h"

#define ANYONE ((uid_t)UINT32_MAX)
#define END_MS_MAX 5000
#define DETACH_PAUSE_MS 10
/* The numbers of fields in /proc/PID/stat, counted from 0 after the name. */
#define STAT_PARENT 1
#define STAT_START_TIME 19
/* The numbers of lines in postmaster.pid, counted from 0. One has the cluster's path, and the other
 * the key and the id of the shared memory. */
#define CLUSTER_LINE 1
#define SHARED_MEMORY_LINE 6

static void report(const sweep_t *sweep, const char *kind, const char *name, bool is_gone)
{
    if (sweep->report)
        sweep->report(sweep->context, kind, name, is_gone);
}

static bytes_t piece(bytes_t text, char separator, int number)
{
    bytes_t found = BYTES_NONE;
    for (int i = 0; i <= number; i++)
        if (!bytes_split(&text, separator, &found))
            return BYTES_NONE;
    return found;
}

/* Returns a field of /proc/PID/stat, or -1 if the process has ended. */
static int64_t read_status(pid_t pid, int number)
{
    fault_t unused;
    CLEANUP(memory_free) char *path = string_format("/proc/%d/stat", pid);
    CLEANUP(buffer_free) buffer_t status = {0};
    if (file_read(AT_FDCWD, path, 4 * KIB, &status, &unused) < 0)
        return -1;
    const char *end_of_name = strrchr(status.data, ')');
    if (!end_of_name || end_of_name[2] == 'Z')
        return -1;
    bytes_t digits = piece(bytes_of(end_of_name + 2), ' ', number);
    return digits.data ? strtoll(digits.data, NULL, 10) : -1;
}

char *leftovers_process_identity(pid_t pid)
{
    fault_t unused;
    CLEANUP(buffer_free) buffer_t boot = {0};
    int64_t start_time = read_status(pid, STAT_START_TIME);
    if (start_time < 0 ||
        file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, &boot, &unused) < 0)
        return NULL;
    buffer_trim_newlines(&boot);
    return string_format("%s/%" PRId64, boot.data, start_time);
}

/* Each process is signalled when its supervisor dies, so one that is still there is stuck. A
 * process that still has its supervisor belongs to another folder's fleet, and our state file is a
 * copy of that fleet's. */
static void sweep_process(const json_t *process, int64_t supervisor, const sweep_t *sweep)
{
    pid_t pid = (pid_t)json_integer_value(json_object_get(process, "pid"));
    CLEANUP(fd_close) int fd = pidfd_open(pid, 0);
    CLEANUP(memory_free) char *birth = leftovers_process_identity(pid);
    if (fd < 0 || !string_is(birth, json_string_value(json_object_get(process, "birth"))) ||
        read_status(pid, STAT_PARENT) == supervisor)
        return;
    CLEANUP(memory_free)
    char *name = string_format("%d (%s)", pid, json_string_value(json_object_get(process, "role")));
    report(sweep, "process", name,
           sweep->removes && pidfd_send_signal(fd, SIGKILL, NULL, 0) == 0 &&
               poll(&(struct pollfd){fd, POLLIN}, 1, END_MS_MAX) > 0);
}

/* PostgreSQL uses this segment to see that an old backend still runs, and then refuses to start. So
 * the segment is removed only once no process is attached to it. */
static bool remove_segment(int id)
{
    struct shmid_ds segment;
    for (int64_t until_ms = clock_ms() + END_MS_MAX; shmctl(id, IPC_STAT, &segment) == 0;
         poll(NULL, 0, DETACH_PAUSE_MS))
        if (segment.shm_nattch == 0 || clock_ms() >= until_ms)
            return segment.shm_nattch == 0 && shmctl(id, IPC_RMID, NULL) == 0;
    return true;
}

/* `text` is postmaster.pid. */
static void sweep_shared_memory(const buffer_t *text, const sweep_t *sweep)
{
    CLEANUP(memory_free)
    char *line = bytes_string(piece(buffer_bytes(text), '\n', SHARED_MEMORY_LINE));
    char *rest;
    key_t key = (key_t)strtoul(line, &rest, 10);
    int id = (int)strtol(rest, NULL, 10);
    struct shmid_ds segment;
    if (rest == line || shmctl(id, IPC_STAT, &segment) < 0 || segment.shm_perm.__key != key ||
        segment.shm_cpid != strtol(text->data, NULL, 10))
        return;
    /* A server that somebody has started on the cluster by hand is theirs. */
    CLEANUP(memory_free) char *server = leftovers_process_identity(segment.shm_cpid);
    CLEANUP(memory_free) char *name = string_format("%d", id);
    if (!server)
        report(sweep, "shared_memory", name, sweep->removes && remove_segment(id));
}

/* A path that is not `owner`'s is left alone, since anyone can make a name in /tmp. */
static void sweep_path(const char *path, uid_t owner, const sweep_t *sweep)
{
    struct stat status;
    if (lstat(path, &status) < 0 || (owner != ANYONE && status.st_uid != owner))
        return;
    const char *kind = S_ISDIR(status.st_mode) ? "folder" : "file";
    if (sweep->removes)
        file_remove_all(path);
    report(sweep, kind, path, lstat(path, &status) < 0);
}

/* Whether postmaster.pid, given as `text`, names a cluster that exists and is not this one. */
static bool is_of_another_cluster(const layout_t *layout, const buffer_t *text)
{
    CLEANUP(memory_free) char *named = bytes_string(piece(buffer_bytes(text), '\n', CLUSTER_LINE));
    CLEANUP(memory_free) char *seen_at = postgres_seen_at(layout);
    struct stat theirs, ours;
    return !string_is(named, seen_at) && stat(named, &theirs) == 0 &&
           stat(layout->cluster, &ours) == 0 &&
           (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

/* In a copy of a running cluster, the lock file would keep PostgreSQL from starting. The shared
 * memory that it names is the original's. */
static void sweep_postgres(const layout_t *layout, const sweep_t *sweep)
{
    fault_t unused;
    CLEANUP(memory_free) char *path = string_format("%s/postmaster.pid", layout->cluster);
    CLEANUP(buffer_free) buffer_t text = {0};
    if (file_read(AT_FDCWD, path, 16 * KIB, &text, &unused) < 0)
        return;
    if (is_of_another_cluster(layout, &text))
        sweep_path(path, ANYONE, sweep);
    else
        sweep_shared_memory(&text, sweep);
}

void leftovers_of_fleet(const layout_t *layout, const sweep_t *sweep)
{
    if (layout_supervisor(layout))
        return;
    json_auto_t *state = json_load_file(layout->state, 0, NULL);
    const json_t *processes = json_object_get(state, "processes");
    for (size_t i = json_array_size(processes); i > 0; i--)
        sweep_process(json_array_get(processes, i - 1),
                      json_integer_value(json_object_get(state, "supervisor")), sweep);
    sweep_postgres(layout, sweep);
    sweep_path(layout->sockets, geteuid(), sweep);
    sweep_path(layout->cluster_draft, ANYONE, sweep);
    sweep_path(layout->unpacked, ANYONE, sweep);
    sweep_path(layout->state, ANYONE, sweep);
}

static void sweep_cgroup(void *context, const char *path)
{
    const sweep_t *sweep = context;
    report(sweep, "cgroup", path, sweep->removes && cgroups_remove_tree(path));
}

void leftovers_of_workers(const sweep_t *sweep)
{
    cgroups_each_leftover(sweep_cgroup, (void *)sweep);
}
