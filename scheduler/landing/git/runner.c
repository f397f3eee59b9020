#include "scheduler/landing/git/runner.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/payload.h"

#define ASK_EVERY_MS 100
#define ERRORS_BYTES_MAX (32 * KIB)
#define READ_BYTES (64 * KIB)
#define FDS_MAX (COMMAND_FIRST_FD + COMMAND_FILES_MAX)

/* SIGTERM comes first, since git then removes its lock files. That matters most for a remote that
 * is a path, where a lock left by our git would block everybody's pushes. */
#define GRACE_MS 500
#define KEEPER_SCRIPT "trap '' HUP TERM; read -r _; kill -TERM 0; sleep 0.5; kill -KILL 0"

static const char *const fixed_variables[] = {
    "LC_ALL=C",
    "HOME=/nonexistent",
    "GIT_CONFIG_NOSYSTEM=1",
    "GIT_ATTR_NOSYSTEM=1",
    "GIT_NO_REPLACE_OBJECTS=1",
    "GIT_TERMINAL_PROMPT=0",
};

/* The descriptors that a child gets as 0, 1, 2 and so on. It owns them. */
typedef struct {
    int items[FDS_MAX];
    int count;
} fds_t;

static void fds_close(fds_t *self)
{
    while (self->count > 0)
        fd_close(&self->items[--self->count]);
}

/* The copy has a high number, so that no other is put in its place before the child takes it. */
static int fds_add_copy(fds_t *self, int fd)
{
    int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, FDS_MAX);
    if (copy >= 0)
        self->items[self->count++] = copy;
    return copy;
}

/* ssh refuses a key that others may read, which a new file in memory would allow. */
static int fds_add_file(fds_t *self, bytes_t content)
{
    CLEANUP(fd_close) int fd = memfd_create("git", MFD_CLOEXEC);
    if (fd < 0 || fchmod(fd, 0600) < 0 || fd_write_all(fd, content) < 0 ||
        lseek(fd, 0, SEEK_SET) < 0)
        return -1;
    return fds_add_copy(self, fd);
}

/* Gives the child one end of a pipe, 0 to read or 1 to write, and sets `*ret_fd` to the other. */
static int fds_add_pipe(fds_t *self, int childs_end, int *ret_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    CLEANUP(fd_close) int theirs = ends[childs_end];
    *ret_fd = ends[!childs_end];
    return fds_add_copy(self, theirs);
}

static char **make_environment(const runner_t *self, const char *const *more, arena_t *arena)
{
    const char *path = getenv("PATH");
    const char *own[] = {
        arena_format(arena, "PATH=%s", path ? path : "/usr/bin:/bin"),
        arena_format(arena, "GIT_DIR=%s", self->repository),
        arena_format(arena, "TMPDIR=%s", self->temporary),
    };
    size_t count = 0, first = ARRAY_LEN(own) + ARRAY_LEN(fixed_variables);
    while (more && more[count])
        count++;
    char **all = arena_alloc(arena, first + count + 1, sizeof(*all));
    memcpy(all, own, sizeof(own));
    memcpy(all + ARRAY_LEN(own), fixed_variables, sizeof(fixed_variables));
    if (count > 0)
        memcpy(all + first, more, count * sizeof(*all));
    return all;
}

/* The child joins the keeper's group, or leads a new one if it is to be the keeper. */
static int start(const runner_t *self, command_t command, const fds_t *fds, pid_t *ret_pid,
                 fault_t *fault)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < fds->count; fd++)
        posix_spawn_file_actions_adddup2(&actions, fds->items[fd], fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, fds->count);
    posix_spawn_file_actions_addchdir_np(&actions, self->temporary);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setpgroup(&attributes, self->keeper);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);

    CLEANUP(arena_free) arena_t arena = {0};
    const char *program = command.arguments[0];
    int error =
        posix_spawnp(ret_pid, program, &actions, &attributes, (char *const *)command.arguments,
                     make_environment(self, command.variables, &arena));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!error)
        return 0;
    return fault_set(fault, -EIO, "the scheduler cannot start %s: %s%s", program, strerror(error),
                     error == ENOENT ? "; install it on the scheduler's host" : "");
}

static int start_keeper(runner_t *self, fault_t *fault)
{
    CLEANUP(fds_close) fds_t fds = {0};
    CLEANUP(fd_close) int lifeline_fd = -1;
    CLEANUP(fd_close) int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (fds_add_pipe(&fds, 0, &lifeline_fd) < 0 || fds_add_copy(&fds, null_fd) < 0 ||
        fds_add_copy(&fds, null_fd) < 0 || fds_add_copy(&fds, self->lock_fd) < 0)
        return fault_set(fault, -EIO, "cannot prepare to run git: %s", strerror(errno));
    pid_t keeper;
    if (start(self, (command_t){WORDS("/bin/sh", "-c", KEEPER_SCRIPT)}, &fds, &keeper, fault) < 0)
        return fault_code(fault);
    self->keeper = keeper;
    self->lifeline_fd = fd_take(&lifeline_fd);
    return 0;
}

/* Only the keeper is killed here, since a path's own hook may have left a job running on purpose.
 */
void runner_close(runner_t *self)
{
    if (!self->keeper)
        return;
    kill(self->keeper, SIGKILL);
    waitpid(self->keeper, NULL, 0);
    fd_close(&self->lifeline_fd);
    self->keeper = 0;
}

int runner_check(runner_t *self, fault_t *fault)
{
    if (!self->keep_going || clock_ms() - self->asked_at_ms < ASK_EVERY_MS)
        return 0;
    if (!self->keep_going(self->context))
        return fault_set(fault, -ECANCELED, "git was stopped");
    self->asked_at_ms = clock_ms();
    return 0;
}

/* A command that is running. `exit_fd` becomes readable once it has ended. */
typedef struct {
    pid_t pid;
    int output_fd, errors_fd, exit_fd;
} child_t;

static void child_close(child_t *self)
{
    fd_close(&self->output_fd);
    fd_close(&self->errors_fd);
    fd_close(&self->exit_fd);
}

static int child_start(const runner_t *runner, command_t command, child_t *child, fault_t *fault)
{
    CLEANUP(fds_close) fds_t fds = {0};
    bool is_ready = fds_add_file(&fds, command.input) >= 0 &&
                    (command.output_fd ? fds_add_copy(&fds, *command.output_fd)
                                       : fds_add_pipe(&fds, 1, &child->output_fd)) >= 0 &&
                    fds_add_pipe(&fds, 1, &child->errors_fd) >= 0 &&
                    (!command.socket_fd || fds_add_copy(&fds, *command.socket_fd) >= 0);
    for (size_t i = 0; is_ready && i < COMMAND_FILES_MAX && command.files[i].data; i++)
        is_ready = fds_add_file(&fds, command.files[i]) >= 0;
    if (!is_ready)
        return fault_set(fault, -EIO, "cannot prepare to run git: %s", strerror(errno));
    return start(runner, command, &fds, &child->pid, fault);
}

static void read_some(int *fd, buffer_t *out)
{
    ssize_t size = read(*fd, buffer_reserve(out, READ_BYTES), READ_BYTES);
    buffer_resize(out, out->size + MAX(size, 0));
    if (size == 0 || (size < 0 && errno != EINTR))
        fd_close(fd);
}

/* Whole lines are dropped, since a piece of a credential would not be recognised and masked. A line
 * that is too long alone is the last that is read. */
static void bound_errors(child_t *child, buffer_t *errors)
{
    if ((int64_t)errors->size <= ERRORS_BYTES_MAX)
        return;
    const char *end =
        memchr(errors->data + errors->size - ERRORS_BYTES_MAX, '\n', ERRORS_BYTES_MAX);
    buffer_drop_front(errors, end ? (size_t)(end + 1 - errors->data) : errors->size);
    if (!end)
        fd_close(&child->errors_fd);
}

/* Reads until the child has ended. Its pipes may stay open after that, in what it has started. */
static int child_watch(runner_t *runner, child_t *child, answer_t *answer, fault_t *fault)
{
    child->exit_fd = pidfd_open(child->pid, 0);
    if (child->exit_fd < 0)
        return fault_set(fault, -EIO, "cannot wait for git: %s", strerror(errno));
    for (int64_t deadline_ms = clock_ms() + runner->timeout_ms; clock_ms() < deadline_ms;) {
        /* The end is polled first, so that all that was written before it is seen with it. */
        struct pollfd polled[] = {
            {child->exit_fd, POLLIN}, {child->output_fd, POLLIN}, {child->errors_fd, POLLIN}};
        poll(polled, ARRAY_LEN(polled), ASK_EVERY_MS);
        if (polled[0].revents && !polled[1].revents && !polled[2].revents)
            return 0;
        if (polled[1].revents)
            read_some(&child->output_fd, &answer->output);
        if (polled[2].revents)
            read_some(&child->errors_fd, &answer->errors);
        bound_errors(child, &answer->errors);
        if ((int64_t)answer->output.size > PAYLOAD_VALUE_MAX)
            return fault_set(fault, -EFBIG, "git has written more than %" PRId64 " MiB",
                             PAYLOAD_VALUE_MAX / MIB);
        if (runner_check(runner, fault) < 0)
            return fault_code(fault);
    }
    return fault_set(fault, -ETIMEDOUT, "git has not finished within %g s",
                     (double)runner->timeout_ms / 1000);
}

/* All that the child has started shares its standard error, so that pipe hangs up with the last. */
static void end_group(runner_t *self, const child_t *child)
{
    kill(-self->keeper, SIGTERM);
    poll(&(struct pollfd){child->errors_fd, 0}, 1, GRACE_MS);
    kill(-self->keeper, SIGKILL);
    runner_close(self);
}

void answer_free(answer_t *self)
{
    buffer_free(&self->output);
    buffer_free(&self->errors);
}

bool answer_complains_of(const answer_t *self, const char *sign)
{
    for (bytes_t rest = buffer_bytes(&self->errors), line; bytes_split(&rest, '\n', &line);)
        if (!bytes_is(bytes_slice(line, 0, strlen("remote:")), "remote:") &&
            memmem(line.data, line.size, sign, strlen(sign)))
            return true;
    return false;
}

int runner_run(runner_t *self, command_t command, answer_t *ret_answer, fault_t *fault)
{
    buffer_set(&ret_answer->output, bytes_of(""));
    buffer_set(&ret_answer->errors, bytes_of(""));
    CLEANUP(child_close) child_t child = {0, -1, -1, -1};
    if (runner_check(self, fault) < 0 || (!self->keeper && start_keeper(self, fault) < 0) ||
        child_start(self, command, &child, fault) < 0)
        return fault_code(fault);
    int status = 0, r = child_watch(self, &child, ret_answer, fault);
    if (r < 0)
        end_group(self, &child);
    waitpid(child.pid, &status, 0);
    ret_answer->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return r;
}
