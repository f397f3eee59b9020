/* A queue of pointers between threads, with a descriptor to poll. Senders bound its length. */
#pragma once
#include "base/base.h"

typedef struct mailbox mailbox_t;

mailbox_t *mailbox_new(void);
/* Items that are still inside are not freed. */
void mailbox_destroy(mailbox_t **self_p);

void mailbox_put(mailbox_t *self, void *item);
/* The oldest item, or NULL at once. */
void *mailbox_take(mailbox_t *self);
/* The oldest item, or NULL after `timeout_ms` or once the mailbox is closed and empty. */
void *mailbox_wait(mailbox_t *self, int64_t timeout_ms);
/* Takes `item` back. False if a receiver has it already. */
bool mailbox_withdraw(mailbox_t *self, void *item);

void mailbox_close(mailbox_t *self);
bool mailbox_is_closed(mailbox_t *self);
/* Readable exactly while there are items. */
int mailbox_fd(mailbox_t *self);
