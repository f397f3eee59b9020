/* Lets the unprivileged scheduler of root's fleet fetch from and push to a bare repository on this
 * host. It runs git's own server there as the repository's owner, as an SSH login would.
 *
 *     scheduler ── channel ──▶ server (root) ── forks ──▶ keeper (root), one for each request
 *         │                                                  └─▶ upload-pack or receive-pack,
 *         └────────────────── session ─────────────────────────▶ as the owner
 *
 * The scheduler is not trusted. It sends a path and one flag, and no descriptor, argument or
 * variable (base/git_channel.h). docs/security.md says what it gains. */
#pragma once
#include "base/fault.h"

/* Forks the server, and gives the scheduler's end of the channel. The server ends when that is
 * closed. Each keeper binds its repository at `seen_at`, whose parents only root may change. */
int git_server_start(char *seen_at, int *ret_fd, fault_t *fault);
