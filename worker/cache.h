/* The chunks that a worker has fetched lately, so that a repository crosses the wire once. Its
 * slots share it. */
#pragma once
#include "base/payload.h"

typedef struct cache cache_t;

cache_t *cache_new(int64_t bytes_max);
void cache_destroy(cache_t **self_p);

/* By any key of up to PAYLOAD_HASH_BYTES * 2 characters. Recalling appends. */
void cache_remember(cache_t *self, const char *key, bytes_t chunk);
bool cache_recall(cache_t *self, const char *key, buffer_t *out);

typedef struct {
    cache_t *cache;
    const chunk_store_t *origin; /* or NULL */
} cache_path_t;

/* Reads from the cache, or else from the origin; writes only to the cache. It borrows `path`. */
chunk_store_t cache_store(cache_path_t *path);
