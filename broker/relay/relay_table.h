/* The table of calls that have been forwarded to the worker of a box or a service (forward.h), and
 * wait for its answer.
 *
 *     client ── request ──▶ handler ── order ──▶ worker
 *     client ◀── reply ─── handler ◀── answer ── worker
 *
 * Nothing is queued or tried again here. If no answer comes soon, the client gets the reply
 * `pending` and sends the request again with the same id, by which the worker recognises it. The
 * broker's loop alone uses this module. It does no I/O of its own and reads no clock. */
#pragma once
#include "broker/call.h"

/* A call waits this long, which is less than the silence after which a client tries another broker.
 */
#define RELAY_TABLE_HOLD_MS 2000

typedef struct relay_table relay_table_t;

typedef struct {
    int (*send)(void *context, const peer_t *worker, bytes_t order); /* fails if it has left */
    void (*retry)(void *context, call_t *call);  /* has a thread record the answer */
    void (*answer)(void *context, call_t *call); /* sends the call's present reply */
    void *context;
} relay_table_actions_t;

relay_table_t *relay_table_new(worker_peers_t *worker_peers, relay_table_actions_t actions);
void relay_table_destroy(relay_table_t **self_p);

/* Takes ownership of a call whose handler has written an order, and sends the order. */
void relay_table_forward(relay_table_t *self, call_t *call, int64_t now_ms);
/* Takes ownership of a worker's resident.answer, and passes it to the call that waits for it. */
void relay_table_take_answer(relay_table_t *self, call_t *answer);
/* Replies `pending` to the calls that have waited long enough. Returns when to call again, or
 * INT64_MAX. */
int64_t relay_table_expire(relay_table_t *self, int64_t now_ms);
