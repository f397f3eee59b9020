/* Runs git and reflex-pack for one mirror, each command with a time limit and with bounded output.
 *
 *     scheduler ── lifeline ──▶ keeper, a shell that leads a process group and holds the lock
 *         └──── spawns ───────▶ git, in the keeper's group ──▶ ssh, git-remote-https, ...
 *
 * The lifeline is a pipe to which nothing is written. It closes when the scheduler dies, however
 * that happens, and the keeper then ends the whole group. So no push goes on for long without its
 * scheduler, and the mirror's lock is free only once nothing is working in the mirror.
 *
 * A command gets none of the scheduler's descriptors, and of its environment only PATH. */
#pragma once
#include <sys/types.h>

#include "base/bytes.h"
#include "base/fault.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* A command finds its `files` at this descriptor and the following ones. */
#define COMMAND_FIRST_FD 3
#define COMMAND_FILES_MAX 2

/* The owner fills in the first members, which are borrowed, and leaves the rest zero. */
typedef struct {
    const char *repository, *temporary; /* Both are absolute paths. */
    int lock_fd;
    int64_t timeout_ms;
    bool (*keep_going)(void *context);
    void *context;

    pid_t keeper;
    int lifeline_fd;
    int64_t asked_at_ms;
} runner_t;

typedef struct {
    const char *const *arguments; /* The first is the program. */
    const char *const *variables; /* More of the environment, as NAME=VALUE; or NULL. */
    bytes_t input;
    /* These exist only in memory, for as long as the command runs. Only its user can read them. */
    bytes_t files[COMMAND_FILES_MAX];
    const int *output_fd; /* If this is not NULL, the output goes there, and is not bounded. */
    const int *socket_fd; /* If this is not NULL, the command has it in the place of `files`. */
} command_t;

/* Starts as {0}. Both buffers are strings once a command has run. */
typedef struct {
    int status; /* The exit status, or 128 plus the signal. */
    buffer_t output;
    buffer_t errors; /* The last whole lines of its standard error. */
} answer_t;

void answer_free(answer_t *self);
/* Whether the errors have `sign` in a line that git has not merely passed on from the remote. */
bool answer_complains_of(const answer_t *self, const char *sign);

/* Returns 0 once the command has ended, whatever its status. Returns -ETIMEDOUT, -ECANCELED, or
 * -EFBIG for too much output, after ending the command and all that it has started. */
int runner_run(runner_t *self, command_t command, answer_t *ret_answer, fault_t *fault);
/* Asks `keep_going` if that is due, and returns -ECANCELED if it says no. */
int runner_check(runner_t *self, fault_t *fault);
void runner_close(runner_t *self);
