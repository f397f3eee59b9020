/* Writes the tar stream that reflex-pack sends to the command, with libarchive. Equal trees make
 * equal streams, so that the fleet already has most chunks of a tree that it has seen before. */
#pragma once
#include <sys/types.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Starts as {0}. */
typedef struct {
    struct archive *tar;
    int64_t repo_mb;
    int64_t count, bytes; /* of the entries that were announced */
} stream_t;

int stream_open(stream_t *self, int fd, int64_t repo_mb, fault_t *fault);
void stream_free(stream_t *self);

/* Counts an entry that is to come, so that a tree past its limit fails before it is sent. */
int stream_announce(stream_t *self, const char *path, int64_t size, fault_t *fault);
/* `content` is a file's, or a link's target with a NUL after it. */
int stream_add(stream_t *self, const char *path, mode_t mode, bytes_t content, fault_t *fault);
int stream_finish(stream_t *self, fault_t *fault);
