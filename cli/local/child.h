/* Starts a child process with fork and exec: a daemon of the local fleet, or a tool such as initdb.
 * Unlike base/spawn.h, it can run the child as another user and in a mount namespace of its own. */
#pragma once
#include "base/account.h"
#include "base/bytes.h"

typedef struct {
    char **arguments; /* the first is the program's path */
    char **environment;
    const account_t *account; /* the user to run as, or NULL for our own */
    /* A folder that `account` may not be able to reach, such as one under /root, and where the
     * child alone is to see it instead. */
    const char *folder, *folder_seen_at;
    /* Whether the program looks up its user's name. If the user id has none, the program runs in a
     * user namespace where it is `nobody`. */
    bool needs_name;
    int input_fd;     /* its standard input; or 0 for none */
    int second_fd;    /* its standard output, in place of `output_fd`; or 0 */
    int death_signal; /* sent to it when we die; or 0 */
} child_t;

/* Starts the child in a session of its own, with its output going to `output_fd`. If the child
 * cannot start, it writes the reason there and exits with status 127. */
int child_start(const child_t *self, int output_fd, pid_t *ret_pid, fault_t *fault);

/* Moves this process to a mount namespace of its own, and binds `folder` at `seen_at` there. */
int child_bind_folder(const char *folder, const char *seen_at, fault_t *fault);

/* Runs the child to its end, and appends its output. Returns its exit status, or 128 plus the
 * number of the signal that killed it. */
int child_run(const child_t *self, buffer_t *output, fault_t *fault);
