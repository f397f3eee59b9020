/* A set of files, as a manifest: the JSON array [{"path", "bytes", "payload" (base64)}, ...].
 * A job's files go into a cell as a tree, and what a run saves comes back as one. */
#pragma once
#include "base/payload.h"

/* Appends an entry to `manifest`, which starts as {0} and is whole after every call. */
void tree_add(buffer_t *manifest, bytes_t path, bytes_t payload);

/* Relative, clean text, and with no way out of the folder that it is joined to. */
bool tree_path_is_safe(bytes_t path);

typedef int tree_visit_t(void *context, const char *path, bytes_t payload, fault_t *fault);
/* Stops at the first failure. The visitor sees only safe paths and valid payloads. */
int tree_each(bytes_t manifest, tree_visit_t *visit, void *context, fault_t *fault);

/* Reads a regular file below `folder_fd`, stores it, and adds it as `path_in_tree`. Takes its size
 * from `*bytes_left`, and returns -EFBIG if that is not enough. */
int tree_add_file(buffer_t *manifest, const char *path_in_tree, int folder_fd, const char *path,
                  const chunk_store_t *store, int64_t *bytes_left, fault_t *fault);
/* Writes every file below `folder_fd`. */
int tree_write(bytes_t manifest, const chunk_store_t *store, int folder_fd, fault_t *fault);
