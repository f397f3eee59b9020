/* What a slot keeps from job to job. Only its own thread uses these. */
#pragma once
#include "base/mailbox.h"
#include "proto/client.h"
#include "worker/grants/runtimes.h"
#include "worker/slot/source_cache.h"
#include "worker/slot/zygotes.h"

typedef struct {
    const host_t *host;
    mailbox_t *updates;
    client_t *client; /* The slot's own connection to a broker, for chunks. */
    zygotes_t *zygotes;
    source_cache_t *source_cache;
    runtimes_t *runtimes;
} slot_resources_t;
