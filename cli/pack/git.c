#include "pack/git.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/spawn.h"

#define OUTPUT_BYTES_MAX (1024 * MIB)

/* git sets these for a hook, where they would name another repository than --repo does. */
#define VARIABLES_OF_A_REPOSITORY \
    "GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_PREFIX " \
    "GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_GRAFT_FILE GIT_SHALLOW_FILE"

static const struct {
    const char *options[7], *variables[6];
} modes[] = {
    [GIT_TO_READ] = {{"-c", "core.fsmonitor=", "-c", "safe.directory=*"},
                     {"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="}},
    [GIT_TO_FETCH] = {{"-c", "core.fsmonitor=", "-c", "maintenance.auto=false", "-c",
                       "fetch.writeCommitGraph=false"}},
    [GIT_ISOLATED] = {{"-c", "core.attributesFile=/dev/null"},
                      {"GIT_DIR=.", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                       "GIT_ATTR_NOSYSTEM=1", "GIT_LITERAL_PATHSPECS=1"}},
};

/* An argv or an environment, which borrows its strings. */
typedef struct {
    const char **items;
    size_t count;
} words_t;

static void words_free(words_t *self)
{
    free(self->items);
}

static void words_add(words_t *self, const char *const *words)
{
    for (;; words++) {
        self->items = memory_resize(self->items, self->count + 1, sizeof(*words));
        self->items[self->count] = *words;
        if (!*words)
            return;
        self->count++;
    }
}

static bool is_inherited(git_mode_t mode, const char *variable)
{
    bytes_t name = {variable, strcspn(variable, "=")};
    if (mode == GIT_ISOLATED && strncmp(variable, "GIT_", strlen("GIT_")) == 0)
        return false;
    if (mode == GIT_TO_READ && bytes_is(name, "GIT_ALLOW_PROTOCOL"))
        return false;
    return !bytes_has_word(bytes_of("LC_ALL " VARIABLES_OF_A_REPOSITORY), name);
}

void git_process_free(git_process_t *self)
{
    spawn_end(&self->pid);
    fd_close(&self->output_fd);
    fd_close(&self->errors_fd);
}

int git_start(git_t git, const char *const *arguments, git_process_t *process, fault_t *fault)
{
    CLEANUP(words_free) words_t command = {0};
    words_add(&command, GIT_ARGUMENTS("git", "-C", git.folder));
    words_add(&command, modes[git.mode].options);
    words_add(&command, arguments);

    CLEANUP(words_free) words_t environment = {0};
    CLEANUP(memory_free)
    char *objects = git.objects ? string_format("GIT_OBJECT_DIRECTORY=%s", git.objects) : NULL;
    for (char **variable = environ; *variable; variable++)
        if (is_inherited(git.mode, *variable))
            words_add(&environment, GIT_ARGUMENTS(*variable));
    words_add(&environment, modes[git.mode].variables);
    words_add(&environment, GIT_ARGUMENTS("LC_ALL=C", objects));

    CLEANUP(fd_close) int input_fd = memfd_create("input", MFD_CLOEXEC);
    if (input_fd < 0 || fd_write_all(input_fd, git.input) < 0 || lseek(input_fd, 0, SEEK_SET) < 0)
        return fault_errno(fault, "cannot give git its input");

    int ends[2];
    process->errors_fd = memfd_create("errors", MFD_CLOEXEC);
    if (process->errors_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return fault_errno(fault, "cannot make a pipe");
    process->output_fd = ends[0];
    int r = spawn("git", (char *const *)command.items, (char *const *)environment.items,
                  (int[]){input_fd, ends[1], process->errors_fd}, &process->pid);
    fd_close(&ends[1]);
    return r < 0 ? fault_set(fault, r, "cannot start git: %s; install it", strerror(-r)) : 0;
}

int git_finish(git_process_t *process, buffer_t *out, fault_t *fault)
{
    int status = 0, r = fd_read_all(process->output_fd, OUTPUT_BYTES_MAX, out);
    if (r < 0)
        return fault_set(fault, r, "cannot read git's output: %s", strerror(-r));
    waitpid(process->pid, &status, 0);
    process->pid = 0;
    if (status == 0)
        return 0;
    CLEANUP(buffer_free) buffer_t errors = {0};
    lseek(process->errors_fd, 0, SEEK_SET);
    fd_read_all(process->errors_fd, MIB, &errors);
    buffer_trim_newlines(&errors);
    return fault_set(fault, WIFEXITED(status) && WEXITSTATUS(status) == 1 ? GIT_SAID_NO : -EINVAL,
                     "%s", errors.size > 0 ? errors.data : "git failed, and did not say why");
}

int git_run(git_t git, const char *const *arguments, buffer_t *out, fault_t *fault)
{
    CLEANUP(git_process_free) git_process_t process = GIT_PROCESS_NONE;
    if (git_start(git, arguments, &process, fault) < 0)
        return fault_code(fault);
    return git_finish(&process, out, fault);
}

int git_ask_id(git_t git, const char *const *arguments, char **ret_id, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t out = {0};
    if (git_run(git, arguments, &out, fault) < 0)
        return fault_code(fault);
    bytes_t rest = buffer_bytes(&out), line = bytes_of("");
    bytes_split(&rest, '\n', &line);
    *ret_id = bytes_string(line);
    return 0;
}
