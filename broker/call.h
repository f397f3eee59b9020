/* A call is one request, from its arrival to its reply, and this module has what handlers need to
 * read it. The loop makes the call, a thread serves it (serve.h), and the loop answers it. A call
 * belongs to one thread at a time, and may go round several times while it waits for a job. */
#pragma once
#include "broker/relay/worker_peers.h"
#include "proto/message.h"
#include "store/lease.h"
#include "store/submission.h"

/* As a call's `awaited_job`, this stands for news of the catalog. */
#define AWAITS_CATALOG (-1)

typedef struct {
    peer_t peer;
    message_t *message;
    size_t cost; /* the memory that it holds, in bytes */
    op_t op;
    wire_t *arguments; /* checked against the operation's fields */
    int64_t received_ms, wait_until_ms;
    uint64_t news_seen; /* how much news had come when a thread last got the call */

    /* The handler may use these. */
    db_t *db;
    worker_peers_t *worker_peers;
    int64_t token_id;
    bytes_t token_name; /* It lasts as long as the unit. */
    role_t role;
    bool by_session, by_ticket; /* Such a secret came in place of the token. */
    int64_t key_id;             /* the key of a worker that came over TCP */
    int64_t capacity;           /* how many jobs the token may add */
    bytes_t earlier;            /* the stored reply, if this request is a resend */
    packer_t reply;             /* an open map, for the handler to add to */

    /* These say what came of the call. */
    int status;
    fault_t fault;
    int64_t retry_after_ms;
    int64_t awaited_job; /* If set, the reply may be held until news of this job. */
    int64_t worker_id;   /* A sync's worker would take `credit_left` more jobs. */
    int64_t credit_left;
    bool is_new_worker;
    const worker_t *worker; /* It lasts as long as the unit. */

    /* These are for a call to a box or a service; see relay/forward.h. */
    packer_t order;                    /* the message for the resident's worker, or empty */
    int64_t addressee_id, resident_id; /* The addressee is that worker. */
    message_t *answer;                 /* the worker's answer, once it has come */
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

/* Takes ownership of `message`, and decodes and checks it. If that fails, the call's `status` says
 * so. */
call_t *call_new(const peer_t *peer, message_t *message);
void call_destroy(call_t **self_p);

/* These give an argument as a statement's parameter. An absent number is 0. */
#define call_text(self, key) value_text(wire_bytes((self)->arguments, key))
#define call_number(self, key) value_number(wire_int((self)->arguments, key))
/* Gives the argument `after` for a list that has the newest first, or NULL if it is absent. */
#define call_cursor(self) value_id(wire_int((self)->arguments, "after"))
/* Returns how many rows to query for a page: one more than fits, which shows whether more follow.
 */
value_t call_page_rows(const call_t *self);
/* Puts those rows in the reply as a page, with the field `more`. */
void call_reply_page(call_t *self, row_t first);
/* Returns NAN if the argument is absent. */
double call_real(const call_t *self, const char *key);
/* Returns a list of texts as a JSON array that lasts as long as the unit, or NULL if the argument
 * is absent. */
json_t *call_words(const call_t *self, const char *key);
/* Writes an audit entry for the caller's action on `object`, with the argument `reason`. */
void call_audit(const call_t *self, const char *action, bytes_t object);
/* Reads the program that a map in a request names. The handler must set the program's kind. */
program_t call_program(wire_t *map);
/* Returns the id that the sender gave the request, which a resend repeats. */
bytes_t call_id(const call_t *self);
/* Returns the hash of the secret that the request came with. */
token_hash_t call_secret_hash(const call_t *self);
/* Returns the `reader` for may_read(), the SQL function that says who may read a job or a flow: a
 * bot's token id, or NULL for an operator or an admin, who may read everything. */
value_t call_reader(const call_t *self);
/* Fails the call, since there is no patch or CI run with this id that the caller may read. */
int call_explain_missing(call_t *self, const char *noun, int64_t id);
