/* Remembers which chunks each group of a working tree's files came to, so that the next run need
 * not read a group again in which nothing has changed. A group is known by its stamp, a hash of its
 * files' names, sizes and times. Each tree has a small file in the user's cache folder.
 *
 * It holds no content, and losing it costs only time, so nothing here fails. */
#pragma once
#include <sys/stat.h>

#include "base/payload.h"

typedef struct {
    unsigned char bytes[16];
} stamp_t;

typedef struct {
    stamp_t stamp;
    unsigned char hash[PAYLOAD_HASH_BYTES];
    int64_t size;
} cached_chunk_t;

/* Starts as {0}, which is a cache that knows nothing and is never saved. */
typedef struct {
    char *path;
    bool is_worthwhile;    /* Only then is it saved. */
    buffer_t earlier, now; /* Each is an array of cached_chunk_t. */
} cache_t;

/* With `afresh`, what earlier runs have saved is ignored. */
void cache_open(cache_t *self, const char *folder, bool afresh);
void cache_free(cache_t *self);

/* Returns how many chunks the group had in the last run, or 0. Any thread may call it. */
size_t cache_find(const cache_t *self, stamp_t stamp, const cached_chunk_t **ret_chunks);
void cache_add(cache_t *self, cached_chunk_t chunk);
void cache_save(const cache_t *self);

/* Appends what a stamp is to cover of a file. `status` was taken after the time `now`. Returns
 * false if the file was changed so shortly before that it could change again and keep its times. */
bool stamp_add_file(buffer_t *facts, const char *path, const struct stat *status,
                    struct timespec now);
stamp_t stamp_of(bytes_t facts);
