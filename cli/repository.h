/* Sends the repository that --repo names to the fleet, for `reflex ci`, `patch submit` and `bot
 * pin`. The program reflex-pack (pack/main.c) reads the repository and writes a tar stream, which
 * this module uploads. Nothing in the repository is changed. */
#pragma once
#include "cli/batch.h"

/* Gives the real path of the repository's folder. The caller frees it. */
int repository_find(invocation_t *invocation, char **ret_folder);

/* Whether the current folder is in a checkout, of git or of another such tool, or is a bare
 * repository. */
bool repository_is_at_hand(void);

/* Uploads the repository's files, and gives the payload that stands for their tarball. The files
 * are those of --base; or those on disk, if the folder is a plain one or `working` is set.
 * `excluded` is a file to leave out, or NULL. */
int repository_send(invocation_t *invocation, bool working, const char *excluded,
                    buffer_t *ret_tarball);

/* Appends what --head has changed since its merge base with --base, as a patch to --base. */
int repository_diff(invocation_t *invocation, buffer_t *out);

/* Has a survey job read an uploaded tarball, and gives the hash by which the fleet knows that tree.
 * The caller frees it. */
int repository_hash(invocation_t *invocation, bytes_t tarball, char **ret_hash);
