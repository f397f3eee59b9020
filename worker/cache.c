#include "worker/cache.h"

#include <czmq.h>
#include <pthread.h>
#include <sodium.h>

typedef struct {
    char key[2 * PAYLOAD_HASH_BYTES + 1];
    void *place; /* The entry's handle in `by_use`. */
    size_t size;
    char data[];
} cached_chunk_t;

struct cache {
    pthread_mutex_t lock;
    zhashx_t *entries;
    zlistx_t *by_use; /* The least recently used entry comes first. */
    int64_t bytes_left;
};

cache_t *cache_new(int64_t bytes_max)
{
    cache_t *self = memory_new(1, sizeof(*self));
    *self = (cache_t){PTHREAD_MUTEX_INITIALIZER, zhashx_new(), zlistx_new(), bytes_max};
    zhashx_set_destructor(self->entries, (zhashx_destructor_fn *)memory_free);
    return self;
}

void cache_destroy(cache_t **self_p)
{
    if (!*self_p)
        return;
    zlistx_destroy(&(*self_p)->by_use);
    zhashx_destroy(&(*self_p)->entries);
    memory_free(self_p);
}

bool cache_recall(cache_t *self, const char *key, buffer_t *out)
{
    pthread_mutex_lock(&self->lock);
    const cached_chunk_t *entry = zhashx_lookup(self->entries, key);
    if (entry) {
        buffer_append(out, entry->data, entry->size);
        zlistx_move_end(self->by_use, entry->place);
    }
    pthread_mutex_unlock(&self->lock);
    return entry;
}

void cache_remember(cache_t *self, const char *key, bytes_t chunk)
{
    pthread_mutex_lock(&self->lock);
    if (!zhashx_lookup(self->entries, key)) {
        cached_chunk_t *entry = memory_new(1, sizeof(*entry) + chunk.size);
        snprintf(entry->key, sizeof(entry->key), "%s", key);
        memcpy(entry->data, chunk.data, chunk.size);
        entry->size = chunk.size;
        entry->place = zlistx_add_end(self->by_use, entry);
        zhashx_insert(self->entries, key, entry);
        self->bytes_left -= (int64_t)(sizeof(*entry) + chunk.size);
    }
    while (self->bytes_left < 0) {
        const cached_chunk_t *oldest = zlistx_detach(self->by_use, NULL);
        self->bytes_left += (int64_t)(sizeof(*oldest) + oldest->size);
        zhashx_delete(self->entries, oldest->key);
    }
    pthread_mutex_unlock(&self->lock);
}

typedef struct {
    char text[sizeof(((cached_chunk_t *)0)->key)];
} hash_key_t;

static hash_key_t key_of(bytes_t hash)
{
    hash_key_t key = {""};
    sodium_bin2hex(key.text, sizeof(key.text), (const unsigned char *)hash.data,
                   MIN(hash.size, PAYLOAD_HASH_BYTES));
    return key;
}

static int get(void *context, bytes_t hash, buffer_t *out, fault_t *fault)
{
    const cache_path_t *path = context;
    hash_key_t key = key_of(hash);
    if (cache_recall(path->cache, key.text, out))
        return 0;
    if (!path->origin)
        return fault_set(fault, -EOWNERDEAD,
                         "its worker has had to drop a large value to make room for others");
    size_t before = out->size;
    int r = path->origin->get(path->origin->context, hash, out, fault);
    if (r == 0)
        cache_remember(path->cache, key.text, bytes_slice(buffer_bytes(out), before, SIZE_MAX));
    return r;
}

static int put(void *context, bytes_t chunk, fault_t *fault)
{
    (void)fault;
    char hash[PAYLOAD_HASH_BYTES];
    crypto_hash_sha256((unsigned char *)hash, (const unsigned char *)chunk.data, chunk.size);
    cache_remember(((cache_path_t *)context)->cache, key_of((bytes_t){hash, sizeof(hash)}).text,
                   chunk);
    return 0;
}

chunk_store_t cache_store(cache_path_t *path)
{
    return (chunk_store_t){put, get, path};
}
