/* A box or a service on its worker: a thread that holds its cell, and carries out its orders. */
#pragma once
#include "worker/resident/calls.h"
#include "worker/resident/zygote_pool.h"

/* What all of a worker's residents share. */
typedef struct {
    const settings_t *settings;
    zygote_pool_t *zygote_pool;
    calls_t *calls;
    const chunk_store_t *chunks; /* of their large values */
    mailbox_t *reports;          /* resident_sync_item_t */
} resident_shared_t;

typedef struct resident resident_t;

/* An item for a sync. Until it is acknowledged, its resident sends no other but its last. */
typedef struct {
    resident_t *resident;
    bool is_last; /* once this is acknowledged, the resident is to be destroyed */
    packer_t item;
} resident_sync_item_t;

/* Its first order must be the one that starts it. */
int resident_new(const resident_shared_t *shared, int64_t id, resident_t **ret_resident,
                 fault_t *fault);
/* Ends it, and waits for that. */
void resident_destroy(resident_t **self_p);
int64_t resident_id(const resident_t *self);

/* Takes an order whose call has been begun. */
void resident_give(resident_t *self, message_t *order);
/* Has it end, without waiting. */
void resident_stop(resident_t *self, bool is_worker_stopping);
void resident_acknowledge(resident_t *self);

call_name_t resident_call_name(wire_t *order);
