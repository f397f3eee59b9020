#include "worker/cell/split.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "worker/cell/confine.h"
#include "worker/cell/fail.h"
#include "worker/cell/init.h"
#include "worker/cell/intercept.h"

static _Noreturn void become_init(cell_profile_t profile, bytes_t filter, int cgroup_fd)
{
    fault_t fault;
    signal(SIGCHLD, SIG_DFL);
    int r = write(cgroup_fd, "0", 1) < 0 ? fault_errno(&fault, "cannot join the cgroup") : 0;
    fd_close(&cgroup_fd);
    if (r < 0 || confine_identity(CELL_ID, CELL_ID, &fault) < 0 ||
        confine_limits(&profile, filter, &fault) < 0 || intercept_load(&profile, &fault) < 0 ||
        ((r = init_serve_here(&profile, &fault)) < 0 && r != -EPIPE))
        cell_fail(&fault);
    _exit(0);
}

/* If the fork fails, the new control socket closes, and the worker reads why from standard
 * error. */
int split_one(const cell_profile_t *profile, bytes_t filter)
{
    control_t split;
    int fds[CELL_FD_COUNT] = {-1, -1, -1, -1, -1, -1};
    signal(SIGCHLD, SIG_IGN);
    int r = control_receive(profile->control_fd, &split, fds);
    if (r == -EPIPE)
        return r;
    long pid = r < 0 ? -1
                     : syscall(SYS_clone,
                               CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC |
                                   CLONE_NEWNET | CLONE_NEWCGROUP | SIGCHLD,
                               0, 0, 0, 0);
    if (pid == 0) {
        cell_profile_t own = *profile;
        own.control_fd = fds[0];
        own.files_mb = own.file_mb = split.files_mb;
        close(profile->control_fd);
        become_init(own, filter, fds[1]);
    }
    if (pid < 0)
        dprintf(STDERR_FILENO, "cannot create a cell's namespaces: %s\n", strerror(errno));
    for (size_t i = 0; i < ARRAY_LEN(fds); i++)
        fd_close(&fds[i]);
    return 0;
}
