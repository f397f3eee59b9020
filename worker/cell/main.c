/* reflex-cell is a zygote: a warm Python interpreter that forks a cell for each job.
 * worker/channel.h shows its processes.
 *
 * Only reflex-worker starts it, with the arguments of worker/channel.h. Its standard input is the
 * control socket, and its standard output is the file through which it joins a cgroup, or
 * /dev/null. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "worker/cell/box_root.h"
#include "worker/cell/confine.h"
#include "worker/cell/fail.h"
#include "worker/cell/filter.h"
#include "worker/cell/init.h"
#include "worker/cell/landlock.h"
#include "worker/cell/mounts.h"
#include "worker/cell/overlay.h"
#include "worker/cell/owner.h"
#include "worker/cell/pages.h"
#include "worker/cell/split.h"
#include "worker/cell/unmapped.h"
#include "worker/python/interpreter.h"

static int enter_namespaces(fault_t *fault)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (uid == 0)
        return fault_set(fault, -EPERM, "a cell never runs as root");
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
                CLONE_NEWUTS) < 0)
        return fault_errno(fault, "cannot create namespaces");
    if (confine_identity(uid, gid, fault) < 0)
        return fault_code(fault);
    return sethostname("cell", strlen("cell")) < 0 ? fault_errno(fault, "cannot name the host") : 0;
}

/* Only a child can be PID 1 of the new namespace. The launcher stays behind to be waited for. */
static int become_zygote(fault_t *fault)
{
    pid_t zygote = fork();
    if (zygote < 0)
        return fault_errno(fault, "cannot fork the zygote");
    if (zygote == 0)
        return prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ? fault_errno(fault, "cannot follow the parent")
                                                    : 0;
    close_range(0, ~0U, 0);
    waitpid(zygote, NULL, 0);
    _exit(0);
}

/* A suite may be parallel, so it gets all the worker's cores and not only its slot's. */
static void admit_toolchains(const char *folders)
{
    cpu_set_t cores;
    if (sched_getaffinity(getppid(), sizeof(cores), &cores) == 0)
        sched_setaffinity(0, sizeof(cores), &cores);
    setenv("REFLEX_TOOLCHAINS", folders, true);
}

static int build_root(const cell_profile_t *profile, fault_t *fault)
{
    if (profile_is_box(profile))
        return mounts_build_root(profile, fault) < 0 ? fault_code(fault) : box_root_prepare(fault);
    if (!profile->disk_folder)
        return mounts_build_root(profile, fault);
    CLEANUP(fd_close) int disk_fd = overlay_detach_disk(profile, fault);
    return disk_fd < 0 || mounts_build_root(profile, fault) < 0
               ? fault_code(fault)
               : overlay_attach_disk(disk_fd, fault);
}

static int prepare(cell_profile_t *profile, const char *modules, buffer_t *filter, fault_t *fault)
{
    if (profile->toolchains)
        admit_toolchains(profile->toolchains);
    if (enter_namespaces(fault) < 0 || become_zygote(fault) < 0 || build_root(profile, fault) < 0)
        return fault_code(fault);

    /* Python learns here that its input is empty and its output is a pipe. */
    profile->control_fd = dup(STDIN_FILENO);
    CLEANUP(fd_close) int cgroup_fd = dup(STDOUT_FILENO);
    CLEANUP(fd_close) int null_fd = open("/dev/null", O_RDONLY);
    if (profile->control_fd < 0 || cgroup_fd < 0 || null_fd < 0 ||
        dup2(null_fd, STDIN_FILENO) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return fault_errno(fault, "cannot arrange the descriptors");

    profile->landlock_abi = landlock_abi();
    if (profile->is_sampled && unmapped_measure_sockets(profile, fault) < 0)
        return fault_code(fault);
    /* A zygote of residents must make user namespaces, which the filter forbids. So each of its
     * cells is confined, and the zygote is not. */
    if (filter_compile(profile, filter, fault) < 0 ||
        (!profile->is_resident && confine_limits(profile, buffer_bytes(filter), fault) < 0) ||
        interpreter_start(modules, profile, fault) < 0)
        return fault_code(fault);
    /* This follows the imports, since no init is there yet to answer a call that is intercepted. */
    if (!profile->is_resident && intercept_load(profile, fault) < 0)
        return fault_code(fault);

    pages_prepare_for_forks();

    /* The cgroup is joined last, so that the warm interpreter is not charged against each job's
     * memory. */
    if (write(cgroup_fd, "0", 1) < 0)
        return fault_errno(fault, "cannot join the cgroup");

    /* Init shares the zygote's memory, so no signal handler of Python's may run in either. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    return 0;
}

static const char *unless_empty(const char *text)
{
    return text[0] ? text : NULL;
}

int main(int argc, char **argv)
{
    fault_t fault;
    if (argc > 2 && string_is(argv[1], AS_OWNER_OPTION) && owner_execute(argv + 2, &fault) < 0)
        cell_fail(&fault);
    if (argc != ARGUMENT_COUNT) {
        fputs("reflex-cell is a part of reflex-worker, and is not run by hand.\n", stderr);
        return 2;
    }
    close_range(STDERR_FILENO + 1, ~0U, 0);
    prctl(PR_SET_NAME, "reflex-cell");
    cell_profile_t profile = {
        .files_mb = strtoll(argv[ARGUMENT_FILES_MB], NULL, 10),
        .file_mb = strtoll(argv[ARGUMENT_FILE_MB], NULL, 10),
        .processes_max = strtoll(argv[ARGUMENT_PROCESSES_MAX], NULL, 10),
        .network = strtol(argv[ARGUMENT_NETWORK], NULL, 10),
        .is_resident = string_is(argv[ARGUMENT_SPLITS], "1"),
        .is_sampled = string_is(argv[ARGUMENT_SAMPLED], "1"),
        .memory_folder = unless_empty(argv[ARGUMENT_MEMORY_FOLDER]),
        .runtime_folder = unless_empty(argv[ARGUMENT_RUNTIME_FOLDER]),
        .binaries = unless_empty(argv[ARGUMENT_BINARIES]),
        .toolchains = unless_empty(argv[ARGUMENT_TOOLCHAINS]),
        .disk_folder = unless_empty(argv[ARGUMENT_DISK_FOLDER]),
    };
    buffer_t filter = {0};
    int r = prepare(&profile, argv[ARGUMENT_MODULES], &filter, &fault);
    while (r == 0)
        r = profile.is_resident ? split_one(&profile, buffer_bytes(&filter))
                                : init_serve_one(&profile, &fault);
    if (r != -EPIPE)
        cell_fail(&fault);
    _exit(0);
}
