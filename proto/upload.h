/* Sending a repository: only those of its chunks that the fleet lacks. */
#pragma once
#include "proto/client.h"

/* Reads a tar stream from `fd` to its end, and gives the tarball (see base/tarball.h). */
int upload_tarball(client_t *client, int fd, buffer_t *ret_tarball, fault_t *fault);
