/* A call is one MCP request, from its arrival to its response, on either transport.
 *
 * It is a chain of steps, and waits for nothing itself. Each step ends by asking a broker for
 * something, or by answering. The transport (server.h) sends the request, and has the next step run
 * when the reply has come. So any number of calls are under way at once, and none holds a thread.
 * Only one thread has a call at a time. */
#pragma once
#include "mcp/message.h"
#include "proto/client.h"
#include "proto/multiplexer.h"

#define MCP_SERVER_INFO \
    "{\"name\":\"reflex-fleet\",\"title\":\"Reflex Fleet\",\"version\":\"" REFLEX_VERSION "\"}"

typedef struct mcp_call mcp_call_t;

/* A step returns 0, or a negative errno after it has filled the call's `fault`. In a tool's step,
 * that fault becomes a tool error, and so does a broker's refusal. */
typedef int mcp_step_t(mcp_call_t *self);

typedef enum {
    MCP_WANT_REPLY, /* `request` is to be sent to a broker. */
    MCP_WANT_FLUSH, /* `out` is to be sent, if it is not empty, and then the call goes on. */
    MCP_WANT_END,   /* `out` is to be sent, if it is not empty, and the call is over. */
} mcp_want_t;

/* Identifies a state of the list of tools. */
typedef struct {
    char text[33];
} mcp_digest_t;

struct mcp_call {
    /* The transport sets these. */

    broker_request_t *request;
    const char *token;
    /* This blocking client stores and reads chunks. It is lent for one step. */
    client_t *client;
    /* A tool that is unfinished at this time says so, and says how to ask again. */
    int64_t wait_until_ms;
    /* The Mcp-Session-Id of the request, or NULL. */
    const char *session;

    /* The steps work with these. */

    mcp_message_t message;
    /* A tool's arguments, and the operation that the tool is a face of. */
    struct {
        wire_t *map;     /* decoded and checked; it points into `encoded` and `unpacked` */
        packer_t packed; /* an open map, which can be given to mcp_ask() */
        buffer_t encoded;
        msgpack_unpacked unpacked;
    } arguments;
    op_t op;
    /* The box whose worker keeps the large values of the latest request, or else empty. */
    buffer_t box;
    /* A tool keeps here whatever its later steps need. */
    buffer_t kept;
    /* The items of the result's `content` so far, as an open JSON array (content.h). */
    buffer_t content;
    /* The run that the call waits for. If the call has started it, cancelling the call stops it. */
    int64_t run_id;
    bool has_started_run;
    /* The state of the list of tools that the client knows of. */
    mcp_digest_t digest;
    fault_t fault;

    /* What the last step wants. */

    mcp_want_t want;
    mcp_step_t *next;
    /* If this is set, it runs in place of `next` when the broker's reply is an error, which is then
     * in `fault`. mcp_ask() clears it, so set it afterwards. */
    mcp_step_t *on_fault;
    /* A tool sets this once it has started work that goes on without the call. If the server stops,
     * this adds to `fault` how to ask for that work's result. It may not use `client`. */
    mcp_step_t *on_stop;
    /* One message for the client, on one line and without the line's end. */
    buffer_t out;
    /* This is the code of the JSON-RPC error in `out`, or 0. */
    int error_code;
    /* Nothing more is to be sent to the client. */
    bool is_abandoned;
    /* The call sends notifications for as long as its client stays. */
    bool is_stream;
};

void mcp_call_free(mcp_call_t *self);

/* A step ends by calling one of the functions below, or one of those in content.h or run.h that
 * answer. Each returns 0.
 *
 * mcp_ask() has `op` sent to a broker, and `next` run with the reply. It takes ownership of
 * `arguments`, which is an open map or NULL. */
int mcp_ask(mcp_call_t *self, op_t op, packer_t *arguments, mcp_step_t *next);
/* Does as mcp_ask() does, but asks again while the reply says `pending`, until the call's
 * `wait_until_ms`. So `next` may still get a reply that says `pending`. */
int mcp_await(mcp_call_t *self, op_t op, packer_t *arguments, mcp_step_t *next);

/* Has the client store and read large values where a request for `op` needs them: with the worker
 * of `box` if `op` calls a box, and otherwise in the database. mcp_ask() does this itself. */
void mcp_choose_chunks(mcp_call_t *self, op_t op, bytes_t box);

static inline wire_t *mcp_reply(const mcp_call_t *self)
{
    return message_body(self->request->reply);
}

/* Begins the response in `out`, up to the open object of its result. The step adds the result's
 * members, and ends with mcp_end_result(), which also adds `meta`, an object or absent, to the
 * result's `_meta`. */
void mcp_begin_result(mcp_call_t *self);
int mcp_end_result(mcp_call_t *self, bytes_t meta);
/* Ends the call with nothing to say, as a notification does. */
mcp_step_t mcp_end;
/* Answers with a JSON-RPC error, whose message is that of the call's `fault`. */
int mcp_refuse(mcp_call_t *self, int error_code);
int mcp_refuse_unknown_tool(mcp_call_t *self);
