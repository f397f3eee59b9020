/* The sources and bytecode of the reflexes that one slot has run lately, so that each is fetched
 * and compiled once. Only that slot's thread uses it. */
#pragma once
#include "base/payload.h"
#include "worker/job.h"

typedef struct source_cache source_cache_t;

typedef struct {
    buffer_t source;
    buffer_t code; /* The bytecode is absent until the reflex has run in this slot. */
} cached_source_t;

source_cache_t *source_cache_new(void);
void source_cache_destroy(source_cache_t **self_p);

/* Finds the job's source, and fetches it if it is new. The result lasts until the next call. */
int source_cache_find(source_cache_t *self, const job_t *job, const chunk_store_t *store,
                      cached_source_t **ret_cached, fault_t *fault);
void source_cache_keep_code(source_cache_t *self, cached_source_t *cached, bytes_t code);
