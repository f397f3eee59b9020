/* A repository's tree as it travels: a tar stream, cut into chunks at places that its content
 * chooses. So trees that differ in a few files share nearly all their chunks.
 *
 * In messages and rows a tarball is the payload of its chunks' hashes, in order. Only a cell
 * unpacks one. */
#pragma once
#include "base/payload.h"

/* The size of the first chunk of `stream`; or 0 if that cannot be told until more has come. */
size_t tarball_first_chunk(bytes_t stream, bool is_whole);

/* Writes the tar stream. */
int tarball_write(const chunk_store_t *store, bytes_t tarball, int fd, fault_t *fault);

/* Returns -E2BIG, naming the limit and its setting. */
int tarball_check_size(int64_t bytes, int64_t repo_mb, fault_t *fault);
