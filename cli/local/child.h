/* Starting the programs of a local fleet. */
#pragma once
#include "base/account.h"
#include "base/bytes.h"

typedef struct {
    char **arguments; /* the first is the program's path */
    char **environment;
    const account_t *account; /* to become; NULL to stay as we are */
    /* A folder that `account` may not be able to reach, such as one under /root, and where the
     * child alone is to see it instead. */
    const char *folder, *folder_seen_at;
    bool needs_name;  /* it looks its user up, so an id without a name is shown to it as `nobody` */
    int input_fd;     /* its standard input; or 0 for none */
    int second_fd;    /* its standard output, in place of `output_fd`; or 0 */
    int death_signal; /* sent to it when we die; or 0 */
} child_t;

/* In a session of its own, writing to `output_fd`. If it cannot start it says why there, and exits
 * with status 127. */
int child_start(const child_t *self, int output_fd, pid_t *ret_pid, fault_t *fault);

/* To its end. Returns its exit status, or 128 and more for a signal. */
int child_run(const child_t *self, buffer_t *output, fault_t *fault);
