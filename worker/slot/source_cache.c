#include "worker/slot/source_cache.h"

#include <czmq.h>
#include <sodium.h>

#define BYTES_MAX (16 * MIB)

struct source_cache {
    zhashx_t *table; /* cached_source_t */
    size_t bytes;
};

static void cached_source_destroy(void **self_p)
{
    cached_source_t *self = *self_p;
    buffer_free(&self->source);
    buffer_free(&self->code);
    memory_free(self_p);
}

source_cache_t *source_cache_new(void)
{
    source_cache_t *self = memory_new(1, sizeof(*self));
    self->table = zhashx_new();
    zhashx_set_destructor(self->table, cached_source_destroy);
    return self;
}

void source_cache_destroy(source_cache_t **self_p)
{
    if (*self_p)
        zhashx_destroy(&(*self_p)->table);
    memory_free(self_p);
}

/* The reflex's name is part of the key, because bytecode records its file's name. */
static char *key_of(const job_t *job)
{
    unsigned char hash[crypto_generichash_BYTES];
    char hex[2 * sizeof(hash) + 1];
    crypto_generichash(hash, sizeof(hash), (const unsigned char *)job->source.data,
                       job->source.size, NULL, 0);
    return string_format("%s%.*s", sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash)),
                         BYTES_FORMAT(job->name));
}

int source_cache_find(source_cache_t *self, const job_t *job, const chunk_store_t *store,
                      cached_source_t **ret_cached, fault_t *fault)
{
    CLEANUP(memory_free) char *key = key_of(job);
    *ret_cached = zhashx_lookup(self->table, key);
    if (*ret_cached)
        return 0;

    if (self->bytes > BYTES_MAX) {
        zhashx_purge(self->table);
        self->bytes = 0;
    }
    cached_source_t *cached = memory_new(1, sizeof(*cached));
    int r = payload_read(store, buffer_bytes(&job->source), &cached->source, fault);
    if (r < 0) {
        cached_source_destroy((void **)&cached);
        return r;
    }
    zhashx_insert(self->table, key, cached);
    self->bytes += cached->source.capacity + KIB;
    *ret_cached = cached;
    return 0;
}

void source_cache_keep_code(source_cache_t *self, cached_source_t *cached, bytes_t code)
{
    buffer_set(&cached->code, code);
    self->bytes += code.size;
}
