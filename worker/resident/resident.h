/* A resident is a box or a service on its worker. Each has a thread, which holds its cell and
 * passes orders to the agent inside. An order is a broker's message that carries one call of a
 * client's. The resident table calls these functions. */
#pragma once
#include "worker/resident/calls.h"
#include "worker/resident/zygote_pool.h"

/* What all of a worker's residents share. */
typedef struct {
    const settings_t *settings;
    zygote_pool_t *zygote_pool;
    calls_t *calls;
    const chunk_store_t *chunks; /* The store of their large values. */
    mailbox_t *reports;          /* resident_sync_item_t */
    int64_t worker_id;
} resident_shared_t;

typedef struct resident resident_t;

/* An item of resident.sync's `reports`. Until it is acknowledged, its resident sends no other item,
 * unless the resident ends. */
typedef struct {
    resident_t *resident;
    bool is_last; /* Once this is acknowledged, the resident is to be destroyed. */
    packer_t item;
} resident_sync_item_t;

typedef enum {
    RESIDENT_BOX,
    RESIDENT_SERVICE,
    RESIDENT_RESUMED_SERVICE, /* The worker has taken it over, so it fetches its own first order. */
} resident_kind_t;

/* Starts the thread. The resident's first order must be the one that starts it. */
int resident_new(const resident_shared_t *shared, int64_t id, resident_kind_t kind,
                 resident_t **ret_resident, fault_t *fault);
/* Ends the resident, and waits for its thread. */
void resident_destroy(resident_t **self_p);
int64_t resident_id(const resident_t *self);
bool resident_is_service(const resident_t *self);

/* Takes ownership of an order, for which calls_begin() has returned true. */
void resident_give(resident_t *self, message_t *order);
/* Asks the resident to end, and does not wait. */
void resident_stop(resident_t *self, bool is_worker_stopping);
/* Asks a service to save its state and end, so that another worker can take it over. It does not
 * wait, and a box ignores it. */
void resident_hand_over(resident_t *self);
void resident_acknowledge(resident_t *self);

call_name_t resident_call_name(wire_t *order);
