/* The requests that are with a resident's worker.
 *
 *     client ── request ──▶ handler ── order ──▶ worker
 *     client ◀── reply ─── handler ◀── answer ── worker
 *
 * Nothing is queued or tried again here. A request that has no answer soon is told so, and comes
 * again with the same id; the worker knows it by that. No I/O and no clock. */
#pragma once
#include "broker/call.h"

/* Less than a client takes for silence. */
#define RELAY_TABLE_HOLD_MS 2000

typedef struct relay_table relay_table_t;

typedef struct {
    int (*send)(void *context, const peer_t *worker, bytes_t order); /* fails if it is gone */
    void (*retry)(void *context, call_t *call);  /* has its handler record the answer */
    void (*answer)(void *context, call_t *call); /* sends the reply that it has */
    void *context;
} relay_table_actions_t;

relay_table_t *relay_table_new(worker_peers_t *worker_peers, relay_table_actions_t actions);
void relay_table_destroy(relay_table_t **self_p);

/* Each takes the call: one whose handler has written an order, and a worker's resident.answer. */
void relay_table_forward(relay_table_t *self, call_t *call, int64_t now_ms);
void relay_table_take_answer(relay_table_t *self, call_t *answer);
/* Returns when to call again, or INT64_MAX. */
int64_t relay_table_expire(relay_table_t *self, int64_t now_ms);
