#include "gateway/mcp.h"

#include <sodium.h>

#include "gateway/headers.h"
#include "gateway/isolation.h"
#include "mcp/server.h"

#define SESSION_HEADER "Mcp-Session-Id"

struct mcp_exchange {
    mcp_call_t call;
    mcp_headers_t headers;
    char *session, *last_event;
    /* The answer's headers have been given, so its status can no longer change. */
    bool is_streaming;
};

bool mcp_origin_is_allowed(const char *origin, const char *host, const char *url)
{
    const char *mark = strstr(origin, "://");
    size_t size = strlen(origin);
    if (!mark || !mark[strlen("://")])
        return false;
    if (url && strncasecmp(url, origin, size) == 0 && (!url[size] || url[size] == '/'))
        return true;
    return host && strcasecmp(mark + strlen("://"), host) == 0 && isolation_localhost_port(host);
}

static char *copy_header(struct MHD_Connection *connection, const char *name)
{
    const char *value = headers_get(connection, name);
    return value ? string_format("%s", value) : NULL;
}

int mcp_exchange_open(struct MHD_Connection *connection, exchange_t *exchange)
{
    const char *origin = headers_get(connection, MHD_HTTP_HEADER_ORIGIN);
    if (origin && !mcp_origin_is_allowed(origin, headers_get(connection, MHD_HTTP_HEADER_HOST),
                                         exchange->settings->url))
        return fault_set(&exchange->fault, -EPERM,
                         "a web page of another origin than REFLEX_URL may not use " MCP_PATH
                         "; a client that is no web page should send no Origin header");
    exchange->mcp = memory_new(1, sizeof(*exchange->mcp));
    *exchange->mcp = (mcp_exchange_t){
        .headers = {copy_header(connection, "MCP-Protocol-Version"),
                    copy_header(connection, "Mcp-Method"), copy_header(connection, "Mcp-Name")},
        .session = copy_header(connection, SESSION_HEADER),
        .last_event = copy_header(connection, "Last-Event-ID"),
    };
    return 0;
}

void mcp_exchange_destroy(mcp_exchange_t **self_p)
{
    mcp_exchange_t *self = *self_p;
    if (!self)
        return;
    mcp_call_free(&self->call);
    char *strings[] = {self->headers.version, self->headers.method, self->headers.name,
                       self->session, self->last_event};
    for (size_t i = 0; i < ARRAY_LEN(strings); i++)
        free(strings[i]);
    memory_free(self_p);
}

size_t mcp_exchange_size(const mcp_exchange_t *self)
{
    return self ? self->call.message.text.size + self->call.kept.size + self->call.content.size : 0;
}

void mcp_exchange_add_fault(const exchange_t *exchange, buffer_t *out)
{
    const mcp_exchange_t *self = exchange->mcp;
    int code = exchange->fault.code;
    bool is_ours = code == -ENOTCONN || code == -EAGAIN || code == -EIO;
    mcp_add_error(out, self ? &self->call.message : NULL,
                  is_ours ? MCP_INTERNAL_ERROR : MCP_INVALID_REQUEST, exchange->fault.message);
}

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
        buffer_format(&exchange->headers, SESSION_HEADER ":");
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

static mcp_call_t *prepare(exchange_t *exchange)
{
    mcp_exchange_t *self = exchange->mcp;
    self->call = (mcp_call_t){&exchange->broker_request, exchange->token, exchange->client,
                              clock_ms() + exchange->settings->mcp_wait_ms, self->session};
    return &self->call;
}

int mcp_exchange_post(exchange_t *exchange)
{
    mcp_call_t *call = prepare(exchange);
    if (!mcp_server_read(call, &exchange->body, &exchange->mcp->headers))
        return give_json(exchange, MHD_HTTP_BAD_REQUEST);
    mcp_server_begin(call);
    return proceed(exchange);
}

int mcp_exchange_get(exchange_t *exchange)
{
    mcp_exchange_t *self = exchange->mcp;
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
