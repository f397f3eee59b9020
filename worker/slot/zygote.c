#include "worker/slot/zygote.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/spawn.h"
#include "worker/disk/job_folder.h"
#include "worker/meminfo.h"
#include "worker/slot/outcome.h"

#define START_MS_MAX 60000
#define STOP_MS_MAX 2000
#define LATE_US 2000
#define STDERR_BYTES_MAX 700

struct zygote {
    pid_t launcher;
    int control_fd;
    int stderr_fd; /* its standard error */
    memory_group_t *memory;
    /* The host's `kills_fd`, for a zygote of jobs that has no `memory`; or -1. */
    int kills_fd;
    bool has_toolchains;
    int64_t kills_before; /* The count of kills when its cell started. */
};

static char *or_empty(const char *text)
{
    return (char *)(text ? text : "");
}

static int launch(const host_t *host, profile_t profile, const int standard_fds[3], pid_t *ret_pid)
{
    const settings_t *settings = host->settings;
    int64_t files_mb = profile.files_mb ? profile.files_mb : settings->files_mb;
    int64_t processes_max = profile.processes_max ? profile.processes_max : settings->processes_max;
    int64_t file_mb = MAX(files_mb, profile.main_memory ? settings->main_memory_mb : 0);
    /* One file may just pass the limit on disk, so that the slot sees this and names the limit. */
    if (profile.on_disk)
        file_mb = settings->job_disk_mb + 1;
    CLEANUP(memory_free) char *path = string_format("/proc/self/fd/%d", host->program_fd);
    CLEANUP(memory_free) char *files = string_format("%" PRId64, files_mb);
    CLEANUP(memory_free) char *file = string_format("%" PRId64, file_mb);
    CLEANUP(memory_free) char *processes = string_format("%" PRId64, processes_max);
    CLEANUP(memory_free) char *network = string_format("%d", profile.network);
    char *arguments[ARGUMENT_COUNT + 1] = {
        "reflex-cell",
        [ARGUMENT_FILES_MB] = files,
        [ARGUMENT_FILE_MB] = file,
        [ARGUMENT_PROCESSES_MAX] = processes,
        [ARGUMENT_NETWORK] = network,
        [ARGUMENT_SPLITS] = profile.splits ? "1" : "0",
        [ARGUMENT_SAMPLED] = host->cgroup ? "0" : "1",
        [ARGUMENT_MODULES] = (char *)profile.modules,
        [ARGUMENT_MEMORY_FOLDER] = or_empty(profile.main_memory ? host->offers.production : NULL),
        [ARGUMENT_RUNTIME_FOLDER] = or_empty(profile.runtime_folder),
        [ARGUMENT_DISK_FOLDER] =
            or_empty(profile.on_disk ? work_folder_path(host->work_folder) : NULL),
        [ARGUMENT_BINARIES] = or_empty(profile.binaries),
        [ARGUMENT_TOOLCHAINS] = or_empty(profile.toolchains ? host->offers.toolchains.data : NULL),
    };
    /* A zygote inherits nothing of the worker's environment. Numerical libraries are held to one
     * thread, since threads would not survive the fork. */
    char *home = profile.on_disk ? "HOME=/sandbox/" JOB_FOLDER_HOME : "HOME=/tmp";
    char *environment[] = {
        home, "LANG=C.UTF-8", "PATH=/usr/bin", "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", NULL,
    };
    return spawn(path, arguments, environment, standard_fds, ret_pid);
}

/* Returns the descriptor through which a process joins the new cgroup. */
static int make_cgroup(zygote_t *self, const cgroup_t *cgroup, fault_t *fault)
{
    int join_fd = cgroup ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (cgroup && memory_group_new(cgroup, &self->memory, &join_fd, fault) < 0)
        return fault_code(fault);
    return join_fd < 0 ? fault_errno(fault, "cannot open /dev/null") : join_fd;
}

static int start(zygote_t *self, const host_t *host, profile_t profile, fault_t *fault)
{
    CLEANUP(fd_close) int join_fd = make_cgroup(self, profile.splits ? NULL : host->cgroup, fault);
    if (join_fd < 0)
        return fault_code(fault);

    int control[2] = {-1, -1}, errors[2] = {-1, -1};
    int r = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) < 0 ||
                    pipe2(errors, O_CLOEXEC | O_NONBLOCK) < 0
                ? -errno
                : launch(host, profile, (int[]){control[1], join_fd, errors[1]}, &self->launcher);
    self->control_fd = control[0];
    self->stderr_fd = errors[0];
    fd_close(&control[1]);
    fd_close(&errors[1]);
    return r < 0 ? fault_set(fault, r, "cannot start reflex-cell: %s", strerror(-r)) : 0;
}

int zygote_new(const host_t *host, profile_t profile, zygote_t **ret_zygote, fault_t *fault)
{
    zygote_t *self = memory_new(1, sizeof(*self));
    *self = (zygote_t){.control_fd = -1, .stderr_fd = -1, .kills_fd = host->kills_fd};
    self->has_toolchains = profile.toolchains;
    if (start(self, host, profile, fault) < 0) {
        zygote_destroy(&self);
        return fault->code = -ECHILD;
    }
    *ret_zygote = self;
    return 0;
}

int zygote_split(const zygote_t *self, const host_t *host, int64_t files_mb, zygote_t **ret_zygote,
                 fault_t *fault)
{
    zygote_t *own = memory_new(1, sizeof(*own));
    *own = (zygote_t){
        .control_fd = -1, .kills_fd = -1, .stderr_fd = fcntl(self->stderr_fd, F_DUPFD_CLOEXEC, 0)};
    own->has_toolchains = self->has_toolchains;
    CLEANUP(fd_close) int join_fd = make_cgroup(own, host->cgroup, fault);
    int control[2] = {-1, -1}, r = MIN(join_fd, 0);
    if (r == 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) < 0)
        r = fault_errno(fault, "cannot make a socket");
    if (r == 0 && control_send(self->control_fd, &(control_t){CONTROL_SPLIT, .files_mb = files_mb},
                               (int[CELL_FD_COUNT]){control[1], join_fd, -1}) < 0)
        r = fault_errno(fault, "cannot reach the zygote");
    own->control_fd = control[0];
    fd_close(&control[1]);
    if (r < 0)
        zygote_destroy(&own);
    *ret_zygote = own;
    return r == -ECONNRESET ? fault->code = -EPIPE : r;
}

void zygote_destroy(zygote_t **self_p)
{
    zygote_t *self = *self_p;
    if (!self)
        return;
    fd_close(&self->control_fd); /* Closing the socket asks the zygote to end. */
    if (self->launcher > 0) {
        CLEANUP(fd_close) int launcher_fd = pidfd_open(self->launcher, 0);
        if (launcher_fd < 0 || poll(&(struct pollfd){launcher_fd, POLLIN}, 1, STOP_MS_MAX) <= 0)
            kill(self->launcher, SIGKILL);
        waitpid(self->launcher, NULL, 0);
    }
    fd_close(&self->stderr_fd);
    memory_group_destroy(&self->memory);
    memory_free(self_p);
}

pid_t zygote_launcher(const zygote_t *self)
{
    return self->launcher;
}

bool zygote_has_ended(const zygote_t *self)
{
    return poll(&(struct pollfd){self->control_fd, POLLRDHUP}, 1, 0) > 0;
}

int zygote_probe(const host_t *host, profile_t profile, int *ret_landlock_abi, fault_t *fault)
{
    CLEANUP(job_folder_discard) job_folder_t folder = {0};
    CLEANUP(zygote_destroy) zygote_t *zygote = NULL;
    CLEANUP(cell_close) cell_t cell = CELL_NONE;
    if (profile.on_disk && job_folder_make(&folder, host->work_folder, host->settings, fault) < 0)
        return fault_code(fault);
    cell.overlay.job = folder.id;
    if (zygote_new(host, profile, &zygote, fault) < 0 || cell_open(zygote, &cell, fault) < 0)
        return fault_code(fault);
    *ret_landlock_abi = cell.landlock_abi;
    return 0;
}

/* Fills in the fault from the end of what the zygote wrote to standard error. */
static int died(zygote_t *self, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t said = {0};
    fd_read_all(self->stderr_fd, MIB, &said);
    buffer_trim_newlines(&said);
    if (said.size == 0)
        return fault_set(fault, -ECHILD, "the zygote stopped answering");
    return fault_set(fault, -ECHILD, "%s",
                     said.data + said.size - MIN(said.size, STDERR_BYTES_MAX));
}

static int receive(zygote_t *self, control_kind_t kind, int timeout_ms, control_t *ret_control,
                   int *ret_fds, fault_t *fault)
{
    if (poll(&(struct pollfd){self->control_fd, POLLIN}, 1, timeout_ms) <= 0 ||
        control_receive(self->control_fd, ret_control, ret_fds) < 0)
        return died(self, fault);
    if (ret_control->kind != kind)
        return fault_set(fault, -ECHILD, "the cell could not take up its job");
    return 0;
}

int cell_open(zygote_t *zygote, cell_t *cell, fault_t *fault)
{
    control_t ready = {0};
    if (cell->overlay.job &&
        control_send(zygote->control_fd, &(control_t){CONTROL_MOUNT, .overlay = cell->overlay},
                     NULL) < 0)
        return died(zygote, fault);
    int r = receive(zygote, CONTROL_READY, START_MS_MAX, &ready, cell->fds, fault);
    cell->zygote = zygote;
    cell->control_fd = zygote->control_fd;
    cell->landlock_abi = ready.landlock_abi;
    return r;
}

int cell_start(cell_t *self, int64_t timeout_ms, int64_t memory_bytes, fault_t *fault)
{
    memory_group_t *memory = self->zygote->memory;
    if (memory && memory_group_limit(memory, memory_bytes, fault) < 0)
        return fault->code = -ECHILD;
    if (self->zygote->has_toolchains &&
        meminfo_write(self->fds[CELL_SANDBOX], memory_bytes, fault) < 0)
        return fault->code = -ECHILD;
    self->started_us = clock_us();
    control_t start = {CONTROL_START, .started_us = self->started_us, .timeout_ms = timeout_ms,
                       .memory_bytes_max = memory ? 0 : memory_bytes};
    struct statfs files;
    if (!memory && !self->overlay.job && fstatfs(self->fds[CELL_SANDBOX], &files) == 0)
        start.given_bytes = (int64_t)((files.f_blocks - files.f_bfree) * files.f_bsize);
    if (self->zygote->kills_fd >= 0)
        self->zygote->kills_before = cgroup_read_kills(self->zygote->kills_fd);
    return control_send(self->control_fd, &start, NULL) < 0 ? died(self->zygote, fault) : 0;
}

/* On a busy host, we may have waited for a core since the cell's clock was started. */
void cell_send_job(cell_t *self, bytes_t job)
{
    int64_t now_us = clock_us();
    (void)fd_write_all(self->fds[CELL_CHANNEL], job);
    if (now_us - self->started_us > LATE_US)
        control_send(self->control_fd, &(control_t){CONTROL_LATE, .started_us = now_us}, NULL);
}

void cell_kill(cell_t *self)
{
    control_send(self->control_fd, &(control_t){CONTROL_KILL}, NULL);
}

void cell_note_busy(cell_t *self)
{
    if (!self->zygote->memory)
        control_send(self->control_fd, &(control_t){CONTROL_BUSY}, NULL);
}

bool cell_sample(cell_t *self, control_t *ret_sample)
{
    return control_send(self->control_fd, &(control_t){CONTROL_SAMPLE}, NULL) == 0 &&
           recv(self->control_fd, ret_sample, sizeof(*ret_sample), MSG_PEEK) > 0 &&
           ret_sample->kind == CONTROL_SAMPLE &&
           control_receive(self->control_fd, ret_sample, NULL) == 0;
}

int cell_finish(cell_t *self, control_t *ret_ended, fault_t *fault)
{
    int r = receive(self->zygote, CONTROL_ENDED, STOP_MS_MAX, ret_ended, NULL, fault);
    /* This goes by the kernel's count, because SIGKILL alone could have come from the reflex
     * itself. */
    memory_group_t *memory = self->zygote->memory;
    shortage_t shortage = r == 0 && memory ? memory_group_shortage(memory) : SHORTAGE_NONE;
    if (shortage == SHORTAGE_HOSTS)
        return fault_set(fault, -ECHILD, HOST_LACKED_MEMORY);
    if (r == 0 && self->zygote->kills_fd >= 0)
        ret_ended->host_lacked_memory =
            cgroup_read_kills(self->zygote->kills_fd) > self->zygote->kills_before;
    if (shortage == SHORTAGE_OWN)
        ret_ended->ending = ENDING_MEMORY;
    return r;
}

void cell_close(cell_t *self)
{
    for (size_t i = 0; i < CELL_FD_COUNT; i++)
        fd_close(&self->fds[i]);
}
