#include "worker/cache.h"

#include <czmq.h>
#include <pthread.h>
#include <sodium.h>

typedef struct {
    char key[2 * PAYLOAD_HASH_BYTES + 1];
    void *place; /* in `by_use` */
    size_t size;
    char data[];
} entry_t;

struct cache {
    pthread_mutex_t lock;
    zhashx_t *entries;
    zlistx_t *by_use; /* the longest unused first */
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

static bool recall(cache_t *self, const char *key, buffer_t *out)
{
    pthread_mutex_lock(&self->lock);
    const entry_t *entry = zhashx_lookup(self->entries, key);
    if (entry) {
        buffer_append(out, entry->data, entry->size);
        zlistx_move_end(self->by_use, entry->place);
    }
    pthread_mutex_unlock(&self->lock);
    return entry;
}

static void remember(cache_t *self, const char *key, bytes_t chunk)
{
    pthread_mutex_lock(&self->lock);
    if (!zhashx_lookup(self->entries, key)) {
        entry_t *entry = memory_new(1, sizeof(*entry) + chunk.size);
        memcpy(entry->key, key, sizeof(entry->key));
        memcpy(entry->data, chunk.data, chunk.size);
        entry->size = chunk.size;
        entry->place = zlistx_add_end(self->by_use, entry);
        zhashx_insert(self->entries, key, entry);
        self->bytes_left -= (int64_t)(sizeof(*entry) + chunk.size);
    }
    while (self->bytes_left < 0) {
        const entry_t *oldest = zlistx_detach(self->by_use, NULL);
        self->bytes_left += (int64_t)(sizeof(*oldest) + oldest->size);
        zhashx_delete(self->entries, oldest->key);
    }
    pthread_mutex_unlock(&self->lock);
}

static int get(void *context, bytes_t hash, buffer_t *out, fault_t *fault)
{
    const cache_path_t *path = context;
    char key[sizeof(((entry_t *)0)->key)] = "";
    sodium_bin2hex(key, sizeof(key), (const unsigned char *)hash.data,
                   MIN(hash.size, PAYLOAD_HASH_BYTES));
    if (recall(path->cache, key, out))
        return 0;
    size_t before = out->size;
    int r = path->origin->get(path->origin->context, hash, out, fault);
    if (r == 0)
        remember(path->cache, key, bytes_slice(buffer_bytes(out), before, SIZE_MAX));
    return r;
}

chunk_store_t cache_store(cache_path_t *path)
{
    return (chunk_store_t){.get = get, .context = path};
}
