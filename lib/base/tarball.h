/* How a repository's files travel and are stored: as a tar stream that is cut into chunks. The cuts
 * depend on the content and not on offsets, so two commits that differ in a few files share nearly
 * all their chunks.
 *
 * In messages and rows, a "tarball" is a payload whose value is the hashes of those chunks, in
 * order. Clients cut the stream (proto/upload.h), a worker joins it again, and only a cell unpacks
 * it. */
#pragma once
#include "base/payload.h"

/* Returns the size of the first chunk of `stream`, or 0 if more of the stream is needed to tell.
 * `is_whole` says that no more will come. */
size_t tarball_first_chunk(bytes_t stream, bool is_whole);

/* Returns -E2BIG, with a message that names the setting, if `bytes` is more than `repo_mb` MiB. */
int tarball_check_size(int64_t bytes, int64_t repo_mb, fault_t *fault);
