/* One request, from its arrival to its reply. It belongs to one thread at a time. */
#pragma once
#include "broker/relay/worker_peers.h"
#include "proto/message.h"
#include "store/lease.h"
#include "store/submission.h"

typedef struct {
    peer_t peer;
    message_t *message;
    size_t cost; /* the memory that it holds, in bytes */
    op_t op;
    wire_t *arguments; /* checked against the operation's fields */
    int64_t received_ms, wait_until_ms;
    uint64_t news_seen; /* how much news had come when it was last handed to a thread */

    /* For the handler. */
    db_t *db;
    worker_peers_t *worker_peers;
    int64_t token_id;
    role_t role;
    bool by_session, by_ticket; /* what stands for the token */
    int64_t key_id;             /* of a remote worker */
    int64_t capacity;           /* how many jobs the token may add */
    bytes_t earlier;            /* the reply, if this is a resend of what has taken effect */
    packer_t reply;             /* an open map */

    /* What came of it. */
    int status;
    fault_t fault;
    int64_t retry_after_ms;
    int64_t awaited_job; /* the reply has nothing new; news of this job would change that */
    int64_t worker_id;   /* for a sync: who, and how many more jobs it would take */
    int64_t credit_left;
    bool is_new_worker;
    const worker_t *worker; /* for as long as the unit */

    /* With a resident; see relay/relay_table.h. */
    packer_t order; /* to send to its worker; or empty */
    int64_t addressee_id, resident_id;
    message_t *answer; /* the worker's, once that has come */
} call_t;

/* Each operation has a handler, op_NAME(), in broker/ops/. A handler returns 0, or fills
 * `call->fault` and returns its code, which rolls the unit back.
 *
 * An operation with the flag THEN_WAITS also has op_NAME_await(). That runs once the reply has been
 * written or recalled, and may hold the reply back by setting `call->awaited_job`. */
#define OPERATION(identifier, ...) \
    int op_##identifier(call_t *call); \
    void op_##identifier##_await(call_t *call);
#include "proto/operations.def"
#undef OPERATION

/* Decodes and checks `message`, which it takes. If that fails, `status` says so. */
call_t *call_new(const peer_t *peer, message_t *message);
void call_destroy(call_t **self_p);

/* For handlers. An argument as a statement's parameter; an absent number is 0. */
#define call_text(self, key) value_text(wire_bytes((self)->arguments, key))
#define call_number(self, key) value_number(wire_int((self)->arguments, key))
/* The argument `after`, for a list that has the newest first: NULL if it is absent. */
#define call_cursor(self) value_id(wire_int((self)->arguments, "after"))
/* How many rows to ask for: one more than the page takes. */
value_t call_page_rows(const call_t *self);
/* Puts that page in the reply, and says whether there are `more`. */
void call_reply_page(call_t *self, row_t first);
/* NAN if it is absent. */
double call_real(const call_t *self, const char *key);
/* A list of texts as a JSON array, for as long as the unit; NULL if it is absent. */
json_t *call_words(const call_t *self, const char *key);
/* Puts the caller's act on the record: what it was done to, and the argument `reason`. */
void call_audit(const call_t *self, const char *action, bytes_t object);
/* The program that a map of a request names. Its kind is the handler's to set. */
program_t call_program(wire_t *map);
/* The request's id. */
bytes_t call_id(const call_t *self);
/* The hash of the secret that the request came with. */
token_hash_t call_secret_hash(const call_t *self);
/* A bot sees only its own jobs: its token's id, or NULL for a person. */
value_t call_only_token(const call_t *self);
