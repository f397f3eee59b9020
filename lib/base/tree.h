/* A set of files, described by a manifest: the JSON array [{"path", "bytes", "payload"}, ...],
 * where "bytes" is the file's size and "payload" its payload in base64. A job's input files reach a
 * worker in this form, and the files that a run saves come back in it. A whole repository travels
 * as a tarball instead (base/tarball.h). */
#pragma once
#include "base/payload.h"

/* Appends an entry to `manifest`, which starts as {0} and is valid JSON after every call. */
void tree_add(buffer_t *manifest, bytes_t path, bytes_t payload);

/* Whether `path` is relative, is clean text, and cannot lead out of the folder that it is joined
 * to. */
bool tree_path_is_safe(bytes_t path);

typedef int tree_visit_t(void *context, const char *path, bytes_t payload, fault_t *fault);
/* Calls `visit` for each file, and stops at the first failure. The visitor sees only safe paths and
 * valid payloads. */
int tree_each(bytes_t manifest, tree_visit_t *visit, void *context, fault_t *fault);

/* Adds the file `path` of the manifest `source` to `manifest`, as `new_path`. Adds nothing if
 * `source` has no such file, or cannot be read. */
void tree_copy_file(buffer_t *manifest, const char *new_path, bytes_t source, const char *path);

/* Reads a regular file below `folder_fd`, stores it, and adds it as `path_in_tree`. Takes its size
 * from `*bytes_left`, and returns -EFBIG if that is not enough. */
int tree_add_file(buffer_t *manifest, const char *path_in_tree, int folder_fd, const char *path,
                  const chunk_store_t *store, int64_t *bytes_left, fault_t *fault);
/* Fetches every file of the manifest, and writes it below `folder_fd`. */
int tree_write(bytes_t manifest, const chunk_store_t *store, int folder_fd, fault_t *fault);
