/* Starting a program of our own choosing: in a new session, with no signal blocked or ignored. */
#pragma once
#include <sys/types.h>

/* A `path` without a slash is looked for on our PATH. Returns 0 or a negative errno. */
int spawn(const char *path, char *const *arguments, char *const *environment,
          const int standard_fds[3], pid_t *ret_pid);

/* Kills it with all that it started, and waits for it. Accepts 0, and leaves 0. */
void spawn_end(pid_t *pid);
