/* While the step pool or the multiplexer has an exchange, its connection is suspended.
 * libmicrohttpd never ends a suspended connection, so an exchange cannot be freed while either
 * of them uses it. */
#include "gateway/http_request.h"

#include <netinet/tcp.h>
#include <poll.h>

#include "gateway/api/arguments.h"
#include "gateway/api/endpoints.h"
#include "gateway/box_proxy.h"
#include "gateway/form.h"
#include "gateway/headers.h"

/* A streamed body is given to a step whenever this much of it has gathered. */
#define WINDOW_BYTES (2 * MIB)
/* libmicrohttpd cannot answer in the middle of a body. So after a refusal there, the rest of the
 * body is discarded for up to this long, and then the connection is closed. */
#define DISCARD_MS_MAX 10000

typedef struct {
    /* This member comes first, so that a pointer to it is also a pointer to the request. */
    exchange_t exchange;
    http_context_t *context;
    struct MHD_Connection *connection;
    /* The path and the query, as the client sent them. This is NULL once the headers have been
     * read. */
    char *target;
    form_t *form;
    bool is_past_headers, is_suspended, must_linger;
    /* A broker has given its decision on the request's token. */
    bool is_authenticated;
    bool is_authenticating;
    want_t want_once_authenticated;
    int64_t body_bytes, discard_until_ms;
    size_t held_bytes, sent_bytes;
} http_request_t;

static void suspend(http_request_t *self)
{
    if (!self->is_suspended)
        MHD_suspend_connection(self->connection);
    self->is_suspended = true;
}

static void resume(http_request_t *self)
{
    if (!self->is_suspended)
        return;
    MHD_resume_connection(self->connection);
    self->is_suspended = false;
    self->context->has_resumed = true;
}

static void run_step(http_request_t *self, step_t *step)
{
    suspend(self);
    self->exchange.next = step;
    if (self->context->step_pool) {
        step_pool_submit(self->context->step_pool, &self->exchange);
    } else {
        exchange_stop(&self->exchange);
        resume(self);
    }
}

/* Reports the request's size to the budget, and returns a fault if that is now too much. A
 * request that has already had its effect is not refused, since its client would then send it
 * again. */
static int charge(http_request_t *self)
{
    exchange_t *exchange = &self->exchange;
    fault_t why;
    if (budget_change(self->context->budget, exchange->token, &self->held_bytes,
                      exchange_size(exchange), &why) == 0 ||
        exchange->has_had_effect)
        return 0;
    exchange->fault = why;
    return fault_code(&why);
}

static void fail(http_request_t *self)
{
    exchange_fail(&self->exchange);
    charge(self);
}

/* Most tokens are checked by the operation that they come with. Two cases need a check of their
 * own, so that a stranger gets nothing from the gateway: before a large body is read, and before
 * the gateway gives an answer for which it has asked no broker. */
static bool must_be_authenticated(const http_request_t *self)
{
    const exchange_t *exchange = &self->exchange;
    int64_t body_bytes = headers_body_size(self->connection);
    if (self->is_authenticated || endpoint_is_open(&exchange->endpoint) ||
        !self->context->step_pool)
        return false;
    if (exchange->want == WANT_BODY)
        return body_bytes < 0 || body_bytes > BUDGET_SMALL_BYTES;
    return exchange->dialect != DIALECT_BOX_PROXY && exchange->want == WANT_ANSWER &&
           exchange->status != MHD_HTTP_UNAUTHORIZED &&
           exchange->status < MHD_HTTP_TOO_MANY_REQUESTS;
}

/* Provides what the exchange wants: sends its request to a broker, or resumes its connection so
 * that libmicrohttpd reads more of the body or sends the answer. */
static void proceed(http_request_t *self)
{
    exchange_t *exchange = &self->exchange;
    if (charge(self) < 0)
        fail(self);
    if (must_be_authenticated(self)) {
        self->is_authenticating = true;
        self->want_once_authenticated = exchange->want;
        exchange_ask(exchange,
                     exchange->dialect == DIALECT_BOX_PROXY ? OP_box_visit : OP_session_show, NULL,
                     NULL);
    }
    if (exchange->want == WANT_REPLY) {
        suspend(self);
        multiplexer_take(self->context->multiplexer, &exchange->broker_request);
    } else {
        resume(self);
    }
}

void http_request_on_reply(void *context, broker_request_t *broker_request)
{
    (void)context;
    http_request_t *self = (http_request_t *)broker_request;
    exchange_t *exchange = &self->exchange;
    bool was_authenticating = self->is_authenticating;
    self->is_authenticating = false;
    self->is_authenticated |= broker_request->reply || was_authenticating;
    exchange->has_had_effect |= broker_request->reply && !was_authenticating &&
                                operations[broker_request->op].flags & (REMEMBERED | RELAYED);
    if (!broker_request->reply) {
        exchange->fault = broker_request->fault;
        exchange->retry_after_ms = broker_request->retry_after_ms;
    }
    if (broker_request->reply && was_authenticating) {
        exchange->want = self->want_once_authenticated;
        proceed(self);
    } else if (broker_request->reply && charge(self) == 0) {
        run_step(self, exchange->next);
    } else if (exchange->on_fault) {
        run_step(self, exchange->on_fault);
    } else if (broker_request->printed.data) {
        exchange->has_had_effect = true;
        run_step(self, exchange_fail_with_printed);
    } else {
        fail(self);
        proceed(self);
    }
}

void http_request_on_step(exchange_t *exchange)
{
    proceed((http_request_t *)exchange);
}

static int socket_of(const http_request_t *self)
{
    return MHD_get_connection_info(self->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

bool http_request_is_connected(void *context, broker_request_t *broker_request)
{
    (void)context;
    return poll(&(struct pollfd){socket_of((http_request_t *)broker_request), POLLRDHUP}, 1, 0) <=
           0;
}

/* libmicrohttpd calls this for more of a streamed answer. Once `out` has all been sent, the next
 * step runs to fill it again. */
static ssize_t give_stream(void *context, uint64_t position, char *data, size_t size_max)
{
    (void)position;
    http_request_t *self = context;
    exchange_t *exchange = &self->exchange;
    if (self->is_suspended)
        return 0;
    if (exchange->fault.code && !exchange->on_fault)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    bytes_t part = bytes_slice(buffer_bytes(&exchange->out), self->sent_bytes, size_max);
    if (part.size > 0) {
        memcpy(data, part.data, part.size);
        self->sent_bytes += part.size;
        return (ssize_t)part.size;
    }
    if (!exchange->next)
        return MHD_CONTENT_READER_END_OF_STREAM;
    buffer_free(&exchange->out);
    self->sent_bytes = 0;
    run_step(self, exchange->next);
    return 0;
}

static enum MHD_Result respond(http_request_t *self)
{
    exchange_t *exchange = &self->exchange;
    return headers_queue_response(
        self->connection, exchange,
        exchange->next ? MHD_create_response_from_callback(
                             exchange->length ? (uint64_t)exchange->length : MHD_SIZE_UNKNOWN,
                             BUDGET_SMALL_BYTES, give_stream, self, NULL)
                       : MHD_create_response_from_buffer(exchange->out.size, exchange->out.data,
                                                         MHD_RESPMEM_PERSISTENT));
}

static int begin(exchange_t *exchange)
{
    return arguments_read(exchange, client_chunks(exchange->client)) < 0
               ? fault_code(&exchange->fault)
               : exchange->endpoint.begin(exchange);
}

static enum MHD_Result take_piece(http_request_t *self, bytes_t piece)
{
    exchange_t *exchange = &self->exchange;
    if (exchange->want != WANT_BODY) {
        if (!self->discard_until_ms)
            self->discard_until_ms = clock_ms() + DISCARD_MS_MAX;
        return clock_ms() < self->discard_until_ms;
    }
    self->body_bytes += (int64_t)piece.size;
    if (!self->form && !endpoint_is_open(&exchange->endpoint))
        buffer_add(&exchange->body, piece);
    if ((self->form && form_feed(self->form, piece) < 0) ||
        headers_check_body_size(exchange, self->body_bytes) < 0 || charge(self) < 0)
        fail(self);
    else if (exchange->endpoint.take_window && exchange->body.size >= WINDOW_BYTES)
        run_step(self, exchange->endpoint.take_window);
    return MHD_YES;
}

void *http_request_on_target(void *listener, const char *target, struct MHD_Connection *connection)
{
    http_request_t *self = memory_new(1, sizeof(*self));
    http_context_t *context = ((http_listener_t *)listener)->context;
    *self = (http_request_t){
        {.settings = context->settings}, context, connection, string_format("%s", target)};
    return self;
}

static void open_request(http_request_t *self, const http_listener_t *listener, const char *method,
                         const char *url)
{
    exchange_t *exchange = &self->exchange;
    int r = listener->is_for_boxes
                ? box_proxy_open(self->connection, method, self->target, exchange)
                : headers_read(self->connection, method, url, exchange);
    if (r < 0 ||
        (exchange->endpoint.takes_form && form_new(self->connection, exchange, &self->form) < 0))
        fail(self);
    memory_free(&self->target);
    /* A client that writes its body apart may hold it back for 40 ms, until it has our ACK. */
    if (exchange->want == WANT_BODY)
        setsockopt(socket_of(self), IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    proceed(self);
}

enum MHD_Result http_request_on_data(void *listener, struct MHD_Connection *connection,
                                     const char *url, const char *method, const char *version,
                                     const char *data, size_t *size, void **self_p)
{
    (void)version;
    http_request_t *self = *self_p;
    if (self->target)
        open_request(self, listener, method, url);
    if (self->is_suspended)
        return MHD_YES;
    exchange_t *exchange = &self->exchange;
    if (!self->is_past_headers) {
        self->is_past_headers = true;
        self->must_linger = exchange->want == WANT_ANSWER && headers_body_size(connection) != 0;
        return self->must_linger ? respond(self) : MHD_YES;
    }
    if (*size > 0) {
        bytes_t piece = {data, *size};
        *size = 0;
        return take_piece(self, piece);
    }
    if (exchange->want == WANT_BODY && self->form && form_finish(self->form) < 0)
        fail(self);
    if (must_be_authenticated(self) && exchange->want == WANT_ANSWER) {
        proceed(self);
        return MHD_YES;
    }
    if (exchange->want == WANT_ANSWER)
        return respond(self);
    run_step(self, begin);
    return MHD_YES;
}

void http_request_on_end(void *listener, struct MHD_Connection *connection, void **self_p,
                         enum MHD_RequestTerminationCode why)
{
    (void)connection, (void)why;
    http_context_t *context = ((http_listener_t *)listener)->context;
    http_request_t *self = *self_p;
    if (!self)
        return;
    assert(!self->is_suspended);
    if (self->must_linger)
        lingering_close_add(context->lingering_close, socket_of(self));
    budget_change(context->budget, self->exchange.token, &self->held_bytes, 0, NULL);
    form_destroy(&self->form);
    free(self->target);
    exchange_free(&self->exchange);
    memory_free(self_p);
}
