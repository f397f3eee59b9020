/* One HTTP request, as a chain of steps. A step runs on a thread of the step pool, and ends by
 * saying what is wanted next: a broker's reply, more of the body, or that an answer be sent. The
 * server sees to that without holding a thread, and then has the next step run. */
#pragma once
#include <jansson.h>

#include "base/settings.h"
#include "gateway/multiplexer.h"
#include "proto/client.h"
#include "proto/pieces.h"

typedef struct exchange exchange_t;

/* Returns 0, or fills `fault`. */
typedef int step_t(exchange_t *self);

#define MEDIA_JSON "application/json"
#define MEDIA_EVENTS "text/event-stream"

typedef struct {
    const operation_t *operation; /* its route, role and fields */
    step_t *begin;                /* once the body is whole, and the arguments are read */
    const char *media_type;       /* of its answer; NULL for JSON */
    step_t *take_window;          /* if the body is a stream: for each part but the last */
    bool takes_form;              /* and that stream is the `file` of a multipart form */
} endpoint_t;

/* Whose conventions a request follows. */
typedef enum {
    DIALECT_OWN,
    DIALECT_AGENTS,    /* the sandbox API's, whose SDKs repeat whatever gets a 429 or a 503 */
    DIALECT_BOX_PROXY, /* none: it is for a server in a box */
} dialect_t;

#define AGENTS_PREFIX "/v1/agents/"

typedef enum {
    WANT_BODY,
    WANT_REPLY,
    WANT_ANSWER, /* with a `next`, as one part of a stream */
} want_t;

struct exchange {
    broker_request_t broker_request; /* first, so that the multiplexer's is the exchange's */

    /* The request. */
    const settings_t *settings;
    endpoint_t endpoint;
    dialect_t dialect;
    char *token;
    char *idempotency_key; /* or NULL */
    json_t *parameters;    /* strings, from the path and the query */
    buffer_t body;

    /* For the steps. */
    client_t *client;  /* for chunks, as the caller; it blocks */
    packer_t packed;   /* the arguments, as an open map */
    wire_t *arguments; /* and decoded, and checked */
    buffer_t encoded;  /* which these two hold */
    msgpack_unpacked unpacked;
    int64_t wait_until_ms; /* 0 without a wait */
    credential_t secret;   /* if the operation makes one */
    pieces_t pieces;
    bool has_had_effect; /* so it must not be told to try again */
    buffer_t kept;       /* from one step to the next */
    fault_t fault;
    buffer_t printed; /* by a call to a box, before the fault: a JSON object, or absent */

    /* What is wanted. */
    want_t want;
    step_t *next;
    step_t *on_fault; /* or NULL, to answer with the fault */
    unsigned status;
    const char *media_type;
    buffer_t out;
    int64_t length;   /* of a stream, if that is known; or 0 */
    buffer_t headers; /* more of them, a line each */
    buffer_t allow;   /* the methods, for a 405 */
    int64_t retry_after_ms;
};

void exchange_free(exchange_t *self);

/* Steps end with one of these. `arguments` is an open map, and is taken; or NULL. */
int exchange_ask(exchange_t *self, op_t op, packer_t *arguments, step_t *next);
/* The same, and for up to the request's `wait` while the reply is pending. */
int exchange_await(exchange_t *self, op_t op, packer_t *arguments, step_t *next);
/* Has the next window of the body read. */
int exchange_read_on(exchange_t *self);
/* With what is in `out`. */
int exchange_answer(exchange_t *self, unsigned status);

static inline wire_t *exchange_reply(const exchange_t *self)
{
    return message_body(self->broker_request.reply);
}

/* Makes `fault` the answer. */
void exchange_fail(exchange_t *self);
/* A step that does so for a call to a box, once it has fetched what the call printed. */
step_t exchange_fail_with_printed;
/* The one shape of every error. */
void exchange_add_fault(const exchange_t *self, buffer_t *out);
/* The memory that it holds. */
size_t exchange_size(const exchange_t *self);
