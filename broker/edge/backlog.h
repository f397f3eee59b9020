/* Replies that did not fit their peer's queue. A gateway has many requests under way on one
 * connection, and their replies can come faster than that takes them. No I/O and no clock. */
#pragma once
#include "broker/peer.h"

/* Past either, the oldest are dropped, and their peers ask again. */
#define BACKLOG_BYTES_MAX (16 * MIB)
#define BACKLOG_AGE_MS_MAX 3000

typedef struct backlog backlog_t;

/* Returns 0, -EAGAIN if the peer's queue is full, or another code if the peer is gone. */
typedef int backlog_send_t(void *context, const peer_t *peer, bytes_t message);

backlog_t *backlog_new(backlog_send_t *send, void *context);
void backlog_destroy(backlog_t **self_p);

/* Now, if it can be; or else a copy is kept. Fails if the peer is gone. */
int backlog_send(backlog_t *self, const peer_t *peer, bytes_t message, int64_t now_ms);
/* Returns when to call again, or INT64_MAX. */
int64_t backlog_flush(backlog_t *self, int64_t now_ms);
