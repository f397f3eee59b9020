/* The table of a worker's residents. The broker links' threads share it, to pass each order to its
 * resident and to gather the residents' reports. */
#pragma once
#include "worker/resident/resident.h"

typedef struct resident_table resident_table_t;

resident_table_t *resident_table_new(const host_t *host, int64_t worker_id);
/* Ends every resident. The links' outboxes must still exist. */
void resident_table_destroy(resident_table_t **self_p);

/* Takes an order, whose answer is to go to `outbox`. */
void resident_table_take_order(resident_table_t *self, message_t *order, mailbox_t *outbox);

/* Only one link syncs at a time. If a sync is due and no other is under way, this adds the sync's
 * arguments to an open map and returns true. The link must then end the sync, with the reply's body
 * or with NULL. */
bool resident_table_begin_sync(resident_table_t *self, packer_t *out, int64_t now_ms);
void resident_table_end_sync(resident_table_t *self, wire_t *reply);
/* Returns the time before which no sync can be due. */
int64_t resident_table_quiet_until_ms(resident_table_t *self);

/* Returns how many residents the worker can hold. */
int64_t resident_table_capacity(const resident_table_t *self);
/* Has every service handed over, and takes over no more. Returns whether any is still here. */
bool resident_table_hand_over(resident_table_t *self);
