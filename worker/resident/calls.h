/* Remembers the answer to each recent call to a resident, so that a call which a client sends again
 * is not carried out again. The broker links and the residents' threads share one table. */
#pragma once
#include "base/mailbox.h"
#include "proto/message.h"

typedef struct calls calls_t;

/* Identifies a call, as its answer must name it. */
typedef struct {
    message_id_t id;
    int64_t resident_id;
} call_name_t;

calls_t *calls_new(void);
void calls_destroy(calls_t **self_p);

/* Returns true if the call is new, so that the caller must carry it out. The answer goes to
 * `outbox` as a buffer_t, and does so at once if the call has been answered before. */
bool calls_begin(calls_t *self, call_name_t name, mailbox_t *outbox, int64_t now_ms);

typedef struct {
    /* This is NULL on success. After -EAGAIN or -ENOTCONN, the same call counts as new again. */
    const fault_t *fault;
    bytes_t result; /* a payload */
    bytes_t data;
    bytes_t report; /* The resident's status as an encoded map; or absent. */
} answer_t;

void calls_answer(calls_t *self, call_name_t name, answer_t answer);
