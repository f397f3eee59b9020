#include "cli/local/child.h"

#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"

int child_bind_folder(const char *folder, const char *seen_at, fault_t *fault)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        (mkdir(seen_at, 0700) < 0 && errno != EEXIST) ||
        mount(folder, seen_at, NULL, MS_BIND, NULL) < 0)
        return fault_errno(fault, "cannot bind %s for an unprivileged user", folder);
    return 0;
}

static int map_to_nobody(fault_t *fault)
{
    CLEANUP(memory_free) char *map = string_format("65534 %u 1", geteuid());
    if (unshare(CLONE_NEWUSER) < 0)
        return fault_errno(fault, "this user id has no name, and cannot be lent one");
    return file_write(AT_FDCWD, "/proc/self/uid_map", 0, bytes_of(map), fault);
}

/* This runs in the forked child, and returns only if it fails. */
static int exec_in_child(const child_t *self, int output_fd, fault_t *fault)
{
    sigset_t none;
    sigemptyset(&none);
    int input_fd = self->input_fd ? self->input_fd : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (input_fd < 0 || dup2(input_fd, STDIN_FILENO) < 0 ||
        dup2(self->second_fd ? self->second_fd : output_fd, STDOUT_FILENO) < 0 ||
        dup2(output_fd, STDERR_FILENO) < 0 || setsid() < 0 || chdir("/") < 0 ||
        prctl(PR_SET_PDEATHSIG, self->death_signal) < 0 ||
        sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        return fault_errno(fault, "cannot prepare to start %s", self->arguments[0]);
    /* The fleet must not inherit the signals that our caller ignored, or the descriptors that it
     * left open. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    umask(007);

    /* The program is opened now, because the account may not be able to reach its folder either. */
    int program_fd = open(self->arguments[0], O_PATH | O_CLOEXEC);
    if (program_fd >= 0) {
        if ((self->folder && child_bind_folder(self->folder, self->folder_seen_at, fault) < 0) ||
            (self->account && account_become(*self->account, fault) < 0) ||
            (self->needs_name && !getpwuid(geteuid()) && map_to_nobody(fault) < 0))
            return fault_code(fault);
        execve(self->arguments[0], self->arguments, self->environment);
        fexecve(program_fd, self->arguments, self->environment);
    }
    return fault_errno(fault, "cannot start %s", self->arguments[0]);
}

int child_start(const child_t *self, int output_fd, pid_t *ret_pid, fault_t *fault)
{
    pid_t pid = fork();
    if (pid < 0)
        return fault_errno(fault, "cannot start %s", self->arguments[0]);
    if (pid == 0) {
        exec_in_child(self, output_fd, fault);
        dprintf(STDERR_FILENO, "%s\n", fault->message);
        _exit(127);
    }
    *ret_pid = pid;
    return 0;
}

int child_run(const child_t *self, buffer_t *output, fault_t *fault)
{
    int ends[2], status = 0;
    pid_t pid = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fault_errno(fault, "cannot make a pipe");
    int r = child_start(self, ends[1], &pid, fault);
    fd_close(&ends[1]);
    fd_read_all(ends[0], MIB, output);
    fd_close(&ends[0]);
    if (r < 0)
        return r;
    buffer_trim_newlines(output);
    waitpid(pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
