/* A reflex's source may declare `files`: helper modules and data that lie beside it, and that are
 * part of its version. They travel and are stored as a tree (base/tree.h). This module holds them
 * in memory, applies their limits, and makes the digest by which the catalog knows a source.
 *
 * Only an inspect job can say which files a source declares, and whether their names are fit. */
#pragma once
#include "base/payload.h"

#define SOURCE_FILES_MAX 100
#define SOURCE_FILES_BYTES_MAX (8 * MIB)
#define SOURCE_FILE_PATH_BYTES_MAX 200

typedef struct {
    char *path;
    buffer_t content;
} source_file_t;

/* Starts as {0}. The items are in the order of their paths. */
typedef struct {
    source_file_t *items;
    size_t count;
    size_t bytes;
} source_files_t;

void source_files_free(source_files_t *self);

/* Adds a copy of a file. It fails for a path that is unsafe or taken, and past a limit. */
int source_files_add(source_files_t *self, const char *path, bytes_t content, fault_t *fault);
/* Returns the file's content, which is absent if there is no such file. */
bytes_t source_files_find(const source_files_t *self, const char *path);

/* Adds the files of a tree, given as its payload. An absent tree has no files. */
int source_files_fetch(source_files_t *self, const chunk_store_t *store, bytes_t tree,
                       fault_t *fault);
/* Stores the files, and gives the payload of their tree, which is absent if there are none. */
int source_files_store(const source_files_t *self, const chunk_store_t *store, buffer_t *out,
                       fault_t *fault);

/* A source with its files. It starts as {0}. */
typedef struct {
    buffer_t source;
    source_files_t files;
} source_bundle_t;

void source_bundle_free(source_bundle_t *self);
/* Reads both from their payloads. */
int source_bundle_fetch(source_bundle_t *self, const chunk_store_t *store, bytes_t source,
                        bytes_t tree, fault_t *fault);

/* Whether a file is a helper module, and not data. */
bool source_file_is_module(const char *path);

typedef struct {
    char bytes[PAYLOAD_HASH_BYTES];
} source_digest_t;

#define source_digest_bytes(digest) ((bytes_t){(digest).bytes, PAYLOAD_HASH_BYTES})

/* Returns the digest of a source with these files. Without files it is the source's SHA-256. */
source_digest_t source_files_digest(const source_files_t *self, bytes_t source);
