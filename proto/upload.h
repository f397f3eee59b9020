/* Uploads a repository's tar stream to the fleet. It cuts the stream into chunks, asks the broker
 * which of them it lacks, and sends only those. The command and the gateway use it. */
#pragma once
#include "proto/client.h"

/* Uploads the complete chunks at the front of `window`, which holds up to 64 MiB of the stream. It
 * drops those chunks from `window`, and appends their hashes to `hashes`. `is_last` says that the
 * stream ends with this window. */
int upload_window(client_t *client, buffer_t *window, bool is_last, buffer_t *hashes,
                  fault_t *fault);

/* Uploads a whole tar stream that is already cut, from the records on `fd` (base/chunk_record.h),
 * and sets `ret_tarball` to its tarball (base/tarball.h). Returns -ESTALE if the broker lacks a
 * chunk whose record has only its hash. */
int upload_tarball(client_t *client, int fd, buffer_t *ret_tarball, fault_t *fault);
