/* All of a worker's residents. Its lines share it. */
#pragma once
#include "worker/resident/resident.h"

typedef struct house house_t;

house_t *house_new(const host_t *host);
/* Ends every resident. The lines' outboxes must still exist. */
void house_destroy(house_t **self_p);

/* Takes an order, whose answer is to go to `outbox`. */
void house_take_order(house_t *self, message_t *order, mailbox_t *outbox);

/* One line at a time syncs. If it is this one's turn, adds `held` and `reports` to an open map; the
 * line must then end the sync, with the reply's body or with NULL. */
bool house_begin_sync(house_t *self, packer_t *out, int64_t now_ms);
void house_end_sync(house_t *self, wire_t *reply);
bool house_is_empty(house_t *self);
