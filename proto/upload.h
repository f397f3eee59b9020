/* Sending a repository: only those of its chunks that the fleet lacks. */
#pragma once
#include "proto/client.h"

/* Sends the whole chunks at the front of `window`, a part of a tar stream of at most 64 MiB. Drops
 * them from it, and appends their hashes. */
int upload_window(client_t *client, buffer_t *window, bool is_last, buffer_t *hashes,
                  fault_t *fault);

/* Reads a tar stream from `fd` to its end, and gives the tarball (see base/tarball.h). */
int upload_tarball(client_t *client, int fd, buffer_t *ret_tarball, fault_t *fault);
