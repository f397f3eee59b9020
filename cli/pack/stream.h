/* Writes the tar stream, with libarchive, and hands it to the command in chunks
 * (base/chunk_record.h). Equal trees make equal streams, so that the fleet already has most chunks
 * of a tree that it has seen before.
 *
 * A chunk also ends with each group of entries, so that the cache can stand in for a whole group.
 */
#pragma once
#include <sys/types.h>

#include "base/bytes.h"
#include "base/fault.h"
#include "pack/cache.h"

/* Starts as {0}. */
typedef struct {
    struct archive *tar;
    int fd;
    int64_t repo_mb;
    int64_t count, bytes; /* of the entries that were announced */
    cache_t *cache;
    buffer_t uncut;       /* The end of the stream, which is in no chunk yet. */
    const stamp_t *stamp; /* The stamp of the group that is being written, or NULL. */
} stream_t;

int stream_open(stream_t *self, int fd, int64_t repo_mb, cache_t *cache, fault_t *fault);
void stream_free(stream_t *self);

/* Returns how much of the stream an entry with this much content takes. */
int64_t stream_entry_bytes(int64_t size);
/* Counts an entry that is to come, so that a tree past its limit fails before it is sent. */
int stream_announce(stream_t *self, const char *path, int64_t size, fault_t *fault);
/* `content` is a file's, or a link's target with a NUL after it. */
int stream_add(stream_t *self, const char *path, mode_t mode, bytes_t content, fault_t *fault);
/* Adds a file of lines that end with NULs. A line that comes or goes moves the later ones by less
 * than a block, which would change every later chunk. So chunks also end at some of the lines. */
int stream_add_list(stream_t *self, const char *path, bytes_t content, fault_t *fault);
/* Is true of about one name in this many, and of the same ones on every machine. */
bool stream_is_chosen(bytes_t name, size_t one_in);

/* Adds a group of entries: from the cache if that has `stamp`, and else by calling `add`. A group
 * whose `stamp` is NULL is not cached. */
typedef int stream_adder_t(void *context, fault_t *fault);
int stream_add_group(stream_t *self, const stamp_t *stamp, stream_adder_t *add, void *context,
                     fault_t *fault);

int stream_finish(stream_t *self, fault_t *fault);
