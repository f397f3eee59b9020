/* An in-memory cache of chunks, which drops the least recently used first. The slots share one, so
 * that a repository crosses the network once. Residents keep their large values and recent answers
 * in others. Any thread may call it. */
#pragma once
#include "base/payload.h"

typedef struct cache cache_t;

cache_t *cache_new(int64_t bytes_max);
void cache_destroy(cache_t **self_p);

/* A key may have up to PAYLOAD_HASH_BYTES * 2 characters. cache_recall() appends to `out`. */
void cache_remember(cache_t *self, const char *key, bytes_t chunk);
bool cache_recall(cache_t *self, const char *key, buffer_t *out);

typedef struct {
    cache_t *cache;
    const chunk_store_t *origin; /* Where a missing chunk is fetched from, or NULL. */
} cache_path_t;

/* Returns a store that reads from the cache, or else from the origin, and writes only to the cache.
 * The store borrows `path`. */
chunk_store_t cache_store(cache_path_t *path);
