/* A thread-safe queue of pointers, by which the daemons' threads pass work to each other. A
 * receiver can block on it, or poll its descriptor beside others. The queue has no bound of its
 * own, so its senders must limit its length. */
#pragma once
#include "base/base.h"

typedef struct mailbox mailbox_t;

mailbox_t *mailbox_new(void);
/* Items that are still inside are not freed. */
void mailbox_destroy(mailbox_t **self_p);

void mailbox_put(mailbox_t *self, void *item);
/* Takes the oldest item without waiting. Returns NULL if there is none. */
void *mailbox_take(mailbox_t *self);
/* Waits for an item and takes the oldest. Returns NULL after `timeout_ms`, or once the mailbox is
 * closed and empty. */
void *mailbox_wait(mailbox_t *self, int64_t timeout_ms);
/* Takes `item` back out. Returns false if a receiver has already taken it. */
bool mailbox_withdraw(mailbox_t *self, void *item);

/* Wakes every waiting receiver, and makes later waits return at once. Items can still be put and
 * taken. */
void mailbox_close(mailbox_t *self);
bool mailbox_is_closed(mailbox_t *self);
/* Returns a descriptor that is readable exactly while there are items. The mailbox owns it. */
int mailbox_fd(mailbox_t *self);
