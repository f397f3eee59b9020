/* The Streamable HTTP transport of the Model Context Protocol, at /mcp. It carries the calls of
 * mcp/server.h as exchanges: a POST is one message, and a GET is a legacy client's stream of
 * notices. An answer is plain JSON, and only notices come as server-sent events.
 *
 * The gateway remembers no session. A legacy client is still given an Mcp-Session-Id, which tells
 * its requests from those of its token's other clients, and has the digest of the list of tools. */
#include <sodium.h>

#include "gateway/api/endpoints.h"
#include "gateway/mcp_state.h"
#include "mcp/server.h"

/* A session's id and an event's id are unique, and begin with the digest that the client knows. */
static void add_id(buffer_t *out, const mcp_digest_t *digest)
{
    unsigned char random[16];
    char digits[2 * sizeof(random) + 1];
    randombytes_buf(random, sizeof(random));
    buffer_format(out, "%s-%s", digest->text,
                  sodium_bin2hex(digits, sizeof(digits), random, sizeof(random)));
}

static mcp_digest_t digest_in(const char *id)
{
    mcp_digest_t digest = {0};
    if (id && strspn(id, "0123456789abcdef") == sizeof(digest.text) - 1)
        memcpy(digest.text, id, sizeof(digest.text) - 1);
    return digest;
}

static unsigned status_of(const mcp_call_t *call)
{
    /* A legacy client would take 404 to mean that its session has ended. */
    if (call->error_code == MCP_METHOD_NOT_FOUND && call->message.is_modern)
        return MHD_HTTP_NOT_FOUND;
    return call->out.size > 0 ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED;
}

static int give_json(exchange_t *exchange, unsigned status)
{
    mcp_call_t *call = &exchange->mcp->call;
    if (call->digest.text[0]) {
        buffer_format(&exchange->headers, MCP_SESSION_HEADER ":");
        add_id(&exchange->headers, &call->digest);
    }
    exchange->out = call->out;
    call->out = (buffer_t){0};
    return exchange_answer(exchange, status);
}

static step_t resume;

/* With nothing to say, a comment is sent, so that proxies keep the connection open. */
static int give_event(exchange_t *exchange)
{
    mcp_call_t *call = &exchange->mcp->call;
    buffer_t *out = &exchange->out;
    if (call->out.size > 0 && !call->message.is_modern) {
        buffer_format(out, "id: ");
        add_id(out, &call->digest);
        buffer_format(out, "\n");
    }
    buffer_format(out, "%s%.*s\n\n", call->out.size > 0 ? "event: message\ndata: " : ":",
                  BYTES_FORMAT(buffer_bytes(&call->out)));
    exchange->mcp->is_streaming = true;
    exchange->media_type = MEDIA_EVENTS;
    exchange_answer(exchange, MHD_HTTP_OK);
    exchange->next = call->want == MCP_WANT_FLUSH ? resume : NULL;
    return 0;
}

static int proceed(exchange_t *exchange)
{
    mcp_call_t *call = &exchange->mcp->call;
    if (call->want == MCP_WANT_REPLY) {
        exchange->want = WANT_REPLY;
        exchange->next = exchange->on_fault = resume;
        return 0;
    }
    exchange->on_fault = NULL;
    return call->is_stream ? give_event(exchange) : give_json(exchange, status_of(call));
}

/* An unknown token is HTTP's to answer. So is a fleet that cannot be reached, unless the call has
 * started something that it must tell of, and so is any failure of a message that has no id to
 * answer to. */
static bool fails_in_http(const exchange_t *exchange)
{
    int code = exchange->fault.code;
    const mcp_call_t *call = &exchange->mcp->call;
    return !exchange->mcp->is_streaming && (code == -EACCES || !call->message.id.data ||
                                            (code == -ENOTCONN && !exchange->has_had_effect));
}

static int resume(exchange_t *exchange)
{
    mcp_call_t *call = &exchange->mcp->call;
    broker_request_t *request = &exchange->broker_request;
    if (exchange->fault.code && fails_in_http(exchange)) {
        exchange->on_fault = NULL;
        return fault_code(&exchange->fault);
    }
    /* The fault may be the gateway's own, if it has no room for the reply. */
    if (exchange->fault.code) {
        request->fault = exchange->fault;
        message_destroy(&request->reply);
        exchange->fault.code = 0;
    }
    /* Only in the modern revision does closing the connection cancel a request. */
    if (request->was_unwanted)
        mcp_server_abandon(call, call->message.is_modern);
    call->client = exchange->client;
    mcp_server_resume(call);
    return proceed(exchange);
}

static int interrupt(exchange_t *exchange)
{
    if (!mcp_server_interrupt(&exchange->mcp->call))
        return fault_code(&exchange->fault);
    exchange->fault.code = 0;
    return proceed(exchange);
}

static mcp_call_t *prepare(exchange_t *exchange)
{
    mcp_state_t *self = exchange->mcp;
    exchange->on_stop = interrupt;
    self->call = (mcp_call_t){&exchange->broker_request, exchange->token, exchange->client,
                              clock_ms() + exchange->settings->mcp_wait_ms, self->session};
    return &self->call;
}

int mcp_post(exchange_t *exchange)
{
    mcp_call_t *call = prepare(exchange);
    if (!mcp_server_read(call, &exchange->body, &exchange->mcp->headers))
        return give_json(exchange, MHD_HTTP_BAD_REQUEST);
    mcp_server_begin(call);
    return proceed(exchange);
}

int mcp_get(exchange_t *exchange)
{
    mcp_state_t *self = exchange->mcp;
    const char *version = self->headers.version;
    if (version && !string_is(version, mcp_legacy_version(version))) {
        buffer_set(&exchange->allow, bytes_of("POST"));
        return fault_set(&exchange->fault, -EOPNOTSUPP,
                         "this revision has no GET; POST subscriptions/listen instead");
    }
    mcp_call_t *call = prepare(exchange);
    call->digest = digest_in(self->last_event ? self->last_event : self->session);
    mcp_server_begin_notices(call);
    return proceed(exchange);
}
