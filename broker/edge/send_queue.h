/* Keeps the messages that did not fit their peer's ZeroMQ queue, and sends them later. A gateway
 * has many requests under way on one connection, and their replies can come faster than the
 * connection takes them.
 *
 * The broker's loop alone uses this module. It does no I/O of its own and reads no clock. */
#pragma once
#include "broker/peer.h"

/* Past either bound, the oldest messages are dropped, and their peers ask again. */
#define SEND_QUEUE_BYTES_MAX (16 * MIB)
#define SEND_QUEUE_AGE_MS_MAX 3000

typedef struct send_queue send_queue_t;

/* Returns 0, -EAGAIN if the peer's queue is full, or another code if the peer is gone. */
typedef int send_queue_send_t(void *context, const peer_t *peer, bytes_t message);

send_queue_t *send_queue_new(send_queue_send_t *send, void *context);
void send_queue_destroy(send_queue_t **self_p);

/* Sends the message now if it can, and otherwise keeps a copy. Fails if the peer is gone. */
int send_queue_send(send_queue_t *self, const peer_t *peer, bytes_t message, int64_t now_ms);
/* Tries to send the kept messages. Returns when to call again, or INT64_MAX. */
int64_t send_queue_flush(send_queue_t *self, int64_t now_ms);
