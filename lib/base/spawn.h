/* Starts a trusted helper program as a child process, in a new session and with no signal blocked
 * or ignored. It gives no isolation, so it is never for a user's code. */
#pragma once
#include <sys/types.h>

/* `standard_fds` become the child's standard input, output and error. A `path` without a slash is
 * looked for on our PATH. Returns 0 or a negative errno. */
int spawn(const char *path, char *const *arguments, char *const *environment,
          const int standard_fds[3], pid_t *ret_pid);

/* Kills the child's process group, waits for the child, and sets `*pid` to 0. It does nothing if
 * `*pid` is already 0. */
void spawn_end(pid_t *pid);
