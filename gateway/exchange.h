/* An exchange is one HTTP request with its response, as the handlers in api/ and box_proxy.c see
 * it.
 *
 * A handler is a chain of steps. A step runs on a thread of the step pool, and ends by saying
 * what it wants next: a broker's reply, more of the body, or that an answer be sent. The server
 * thread provides that without blocking (http_request.c), and then has the next step run. Only
 * one thread has an exchange at a time, so an exchange has no lock. */
#pragma once
#include <jansson.h>

#include "base/settings.h"
#include "proto/client.h"
#include "proto/multiplexer.h"
#include "proto/pieces.h"

typedef struct exchange exchange_t;

/* A step returns 0, or a negative errno after it has filled the exchange's `fault`. */
typedef int step_t(exchange_t *self);

#define MEDIA_JSON "application/json"
#define MEDIA_EVENTS "text/event-stream"

typedef struct {
    /* The operation gives the endpoint's route, its least role and its fields. */
    const operation_t *operation;
    /* This step runs once the whole body has come and the arguments have been read. */
    step_t *begin;
    /* This is the media type of the answer, or NULL for JSON. */
    const char *media_type;
    /* An endpoint that streams its body has this step, which runs whenever a few megabytes (a
     * window) have gathered in `body`. What remains at the end is left to `begin`. */
    step_t *take_window;
    /* The streamed body is the part named `file` of a multipart form. */
    bool takes_form;
} endpoint_t;

/* The conventions that a request follows, for unknown fields, statuses and errors. */
typedef enum {
    DIALECT_OWN,
    /* The GravixLayer sandbox API. Its SDKs repeat any request that gets a 429 or a 503. */
    DIALECT_AGENTS,
    /* The request is for a server in a box, and is passed on as it is. */
    DIALECT_BOX_PROXY,
    /* The Model Context Protocol, whose errors are those of JSON-RPC. */
    DIALECT_MCP,
} dialect_t;

#define AGENTS_PREFIX "/v1/agents/"
#define MCP_PATH "/mcp"

typedef enum {
    WANT_BODY,
    WANT_REPLY,
    /* If the exchange has a `next` step, the answer is a stream and `out` is its next part. */
    WANT_ANSWER,
} want_t;

struct exchange {
    /* This member comes first, so that a pointer to it is also a pointer to the exchange. */
    broker_request_t broker_request;

    /* The request. */

    const settings_t *settings;
    endpoint_t endpoint;
    dialect_t dialect;
    char *token;
    /* This is NULL if the request has no Idempotency-Key header. */
    char *idempotency_key;
    /* This object has the parameters of the path and the query, as strings. */
    json_t *parameters;
    buffer_t body;

    /* The state that the steps work with. */

    /* The step's thread lends this blocking client, which stores and reads chunks with the
     * caller's token. */
    client_t *client;
    /* The arguments in MessagePack, as a map that is left open so that a step can add to it. */
    packer_t packed;
    /* The same arguments, decoded and checked. They point into `encoded` and `unpacked`. */
    wire_t *arguments;
    buffer_t encoded;
    msgpack_unpacked unpacked;
    /* The request's `wait` ends at this time, which is 0 if it has no `wait`. */
    int64_t wait_until_ms;
    /* The new token, session or key, if the operation makes one. */
    credential_t secret;
    pieces_t pieces;
    /* This is NULL unless the request is for MCP_PATH. */
    struct mcp_state *mcp;
    /* The request has changed something already, so its client must not be told to send it
     * again. */
    bool has_had_effect;
    /* A handler keeps here whatever its later steps need. */
    buffer_t kept;
    fault_t fault;
    /* What a call to a box printed before it failed, as a JSON object. It is empty otherwise. */
    buffer_t printed;

    /* What the last step wants, and the answer so far. */

    want_t want;
    step_t *next;
    /* This step runs after a fault. If it is NULL, the fault becomes the answer. */
    step_t *on_fault;
    /* This step runs in place of any other once the gateway is stopping, so it has no `client` and
     * must answer at once. If it is NULL or fails, the client is told to ask again. */
    step_t *on_stop;
    unsigned status;
    const char *media_type;
    buffer_t out;
    /* The whole length of a streamed answer, or 0 if that is not known. */
    int64_t length;
    /* Further headers of the answer, each as a line "NAME:VALUE". */
    buffer_t headers;
    /* The methods that the path allows, for an answer with status 405. */
    buffer_t allow;
    int64_t retry_after_ms;
};

void exchange_free(exchange_t *self);

/* A step ends by calling one of the next four functions, each of which returns 0.
 *
 * exchange_ask() has `op` sent to a broker, and `next` run with the reply. It takes ownership of
 * `arguments`, which is an open map or NULL. */
int exchange_ask(exchange_t *self, op_t op, packer_t *arguments, step_t *next);
/* Does as exchange_ask() does, but asks again while the reply says `pending`, until the
 * request's `wait` is over. */
int exchange_await(exchange_t *self, op_t op, packer_t *arguments, step_t *next);
/* Has the next window of a streamed body read. */
int exchange_read_on(exchange_t *self);
/* Has the contents of `out` sent as the answer. */
int exchange_answer(exchange_t *self, unsigned status);

static inline wire_t *exchange_reply(const exchange_t *self)
{
    return message_body(self->broker_request.reply);
}

/* Gives the exchange its last answer, since the gateway is stopping. */
void exchange_stop(exchange_t *self);
/* Makes the exchange's `fault` its answer. */
void exchange_fail(exchange_t *self);
/* This step ends a call to a box that has failed. It fetches what the call printed, which the
 * answer then includes. */
step_t exchange_fail_with_printed;
/* Appends the exchange's `fault` to `out` as the JSON of an error, in the request's dialect. */
void exchange_add_fault(const exchange_t *self, buffer_t *out);
/* Returns how many bytes the exchange holds, for budget.h. */
size_t exchange_size(const exchange_t *self);
