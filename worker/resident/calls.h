/* What has become of each recent call, so that one which is sent again is not carried out again.
 * All of a worker's threads share it. */
#pragma once
#include "base/mailbox.h"
#include "proto/message.h"

typedef struct calls calls_t;

/* Of a call, as its answer must name it. */
typedef struct {
    message_id_t id;
    int64_t resident_id;
} call_name_t;

calls_t *calls_new(void);
void calls_destroy(calls_t **self_p);

/* True if it is new. Its answer goes to `outbox`, as a buffer_t: at once, if there is one. */
bool calls_begin(calls_t *self, call_name_t name, mailbox_t *outbox, int64_t now_ms);

typedef struct {
    const fault_t *fault; /* or NULL. After -EAGAIN or -ENOTCONN, the call counts as new again */
    bytes_t result;       /* a payload */
    bytes_t data;
    bytes_t report; /* an encoded map; or absent */
} answer_t;

void calls_answer(calls_t *self, call_name_t name, answer_t answer);
