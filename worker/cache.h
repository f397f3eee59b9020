/* The chunks that a worker has fetched lately, so that a repository crosses the wire once. Its
 * slots share it. */
#pragma once
#include "base/payload.h"

typedef struct cache cache_t;

cache_t *cache_new(int64_t bytes_max);
void cache_destroy(cache_t **self_p);

typedef struct {
    cache_t *cache;
    const chunk_store_t *origin;
} cache_path_t;

/* For reading only: from the cache, or else from the origin. It borrows `path`. */
chunk_store_t cache_store(cache_path_t *path);
