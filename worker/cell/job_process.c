#include "worker/cell/job_process.h"

#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "worker/cell/box_root.h"
#include "worker/cell/fail.h"
#include "worker/cell/job_clock.h"
#include "worker/cell/landlock.h"
#include "worker/cell/network.h"
#include "worker/python/runner.h"

static int drop_capabilities(fault_t *fault)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capset, &header, none) < 0 ? fault_errno(fault, "cannot drop capabilities")
                                                  : 0;
}

/* Makes the cell's output pipes and its channel, and sends their far ends to the slot. */
static int announce(const cell_profile_t *profile, int sandbox, network_fds_t network,
                    fault_t *fault)
{
    int out[2], err[2], channel[2];
    /* Standard input is opened anew, because all of a zygote's cells would share the flags and
     * locks of the zygote's descriptor. */
    int input = open("/dev/null", O_RDONLY);
    if (sandbox < 0 || input < 0 || dup2(input, STDIN_FILENO) < 0 || pipe(out) < 0 ||
        pipe(err) < 0 || fcntl(out[0], F_SETFL, O_NONBLOCK) < 0 ||
        fcntl(err[0], F_SETFL, O_NONBLOCK) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, channel) < 0 || dup2(channel[1], CHANNEL_FD) < 0 ||
        dup2(out[1], STDOUT_FILENO) < 0 || dup2(err[1], STDERR_FILENO) < 0)
        return fault_errno(fault, "cannot make the cell's descriptors");
    const int fds[CELL_FD_COUNT] = {
        [CELL_SANDBOX] = sandbox,
        [CELL_STDOUT] = out[0],
        [CELL_STDERR] = err[0],
        [CELL_CHANNEL] = channel[0],
        [CELL_SOCKET] = network.socket_fd,
        [CELL_TAP] = network.tap_fd,
    };
    control_t ready = {CONTROL_READY, .landlock_abi = profile->landlock_abi};
    if (control_send(profile->control_fd, &ready, fds) < 0)
        return fault_errno(fault, "cannot reach the slot");
    return 0;
}

static int receive_exactly(void *data, size_t size, fault_t *fault)
{
    if (recv(CHANNEL_FD, data, size, MSG_WAITALL) != (ssize_t)size)
        return fault_set(fault, -EPIPE, "the job did not arrive");
    return 0;
}

static int receive_job(cell_job_t *job, fault_t *fault)
{
    frame_header_t header;
    if (receive_exactly(&header, sizeof(header), fault) < 0)
        return fault_code(fault);
    char *data = memory_resize(NULL, header.size, 1);
    bytes_t rest = {data, header.size}, body;
    if (receive_exactly(data, rest.size, fault) < 0)
        return fault_code(fault);
    while (frame_take(&rest, &header, &body) && header.kind < FRAME_KIND_COUNT)
        job->frames[header.kind] = body;
    return 0;
}

/* The source is written to a real file, for tracebacks and `inspect`. A script gets its inputs on
 * standard input. */
static int write_source_and_inputs(const cell_profile_t *profile, cell_job_t *job, fault_t *fault)
{
    snprintf(job->path, sizeof(job->path), SOURCE_FOLDER "/%.*s.py",
             BYTES_FORMAT(job->frames[FRAME_NAME]));
    if (file_write(AT_FDCWD, job->path, O_CREAT, job->frames[FRAME_SOURCE], fault) < 0)
        return fault_code(fault);

    bytes_t inputs = job->frames[FRAME_INPUTS];
    if (!inputs.data || !bytes_is(job->frames[FRAME_ENTRY], ENTRY_SCRIPT))
        return 0;
    CLEANUP(fd_close)
    int fd = profile->is_sampled ? open("/dev/shm", O_TMPFILE | O_RDWR, 0600)
                                 : memfd_create("inputs", 0);
    if (fd < 0 || fd_write_all(fd, inputs) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
        dup2(fd, STDIN_FILENO) < 0)
        return fault_errno(fault, "cannot provide standard input");
    return 0;
}

/* Gives up what is left: Landlock is enforced, and every descriptor but the job's own is closed. */
static int seal(const cell_profile_t *profile, const cell_job_t *job, int ruleset_fd,
                fault_t *fault)
{
    rlim_t file_bytes = profile->file_mb * MIB;
    sigset_t none;
    sigemptyset(&none);
    if (landlock_enforce(ruleset_fd, fault) < 0)
        return fault_code(fault);
    if (!profile->toolchains && !bytes_is(job->frames[FRAME_ENTRY], ENTRY_EVIDENCE))
        close(JOB_CLOCK_FD);
    assert(profile->control_fd < CHANNEL_FD && profile->listener_fd < CHANNEL_FD);
    if (setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_bytes, file_bytes}) < 0 ||
        sigprocmask(SIG_SETMASK, &none, NULL) < 0 ||
        close_range(STDERR_FILENO + 1, CHANNEL_FD - 1, 0) < 0)
        return fault_errno(fault, "cannot seal the cell");
    return 0;
}

void job_process_main(const cell_profile_t *profile)
{
    fault_t fault;
    cell_job_t job = {.channel_fd = CHANNEL_FD};
    int ruleset_fd = -1;
    network_fds_t network = {-1, -1};
    /* This is opened before a box changes its root, since the worker finds MEMINFO_FILE by it. */
    int sandbox = open(".", O_RDONLY | O_DIRECTORY);
    /* When the cgroup runs out of memory, the kernel is to pick us and never the zygote. */
    if (file_write(AT_FDCWD, "/proc/self/oom_score_adj", 0, bytes_of("1000"), &fault) < 0 ||
        (profile_is_box(profile) && box_root_enter(&fault) < 0) ||
        landlock_prepare(profile, &ruleset_fd, &fault) < 0 ||
        network_raise(profile->network, &network, &fault) < 0 || drop_capabilities(&fault) < 0 ||
        announce(profile, sandbox, network, &fault) < 0)
        cell_fail(&fault);
    if (receive_job(&job, &fault) < 0 || write_source_and_inputs(profile, &job, &fault) < 0 ||
        seal(profile, &job, ruleset_fd, &fault) < 0) {
        /* Without this message, the reflex would be blamed for this exit. */
        control_send(profile->control_fd, &(control_t){CONTROL_FAILED}, NULL);
        cell_fail(&fault);
    }
    runner_run(&job);
}
