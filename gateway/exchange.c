#include "gateway/exchange.h"

#include <microhttpd.h>
#include <sodium.h>

#include "gateway/mcp_state.h"
#include "proto/json/write.h"

void exchange_free(exchange_t *self)
{
    mcp_state_destroy(&self->mcp);
    broker_request_free(&self->broker_request);
    free(self->token);
    free(self->idempotency_key);
    json_decref(self->parameters);
    packer_free(&self->packed);
    msgpack_unpacked_destroy(&self->unpacked);
    buffer_t *buffers[] = {&self->body,  &self->encoded, &self->kept,   &self->out,
                           &self->allow, &self->headers, &self->printed};
    for (size_t i = 0; i < ARRAY_LEN(buffers); i++)
        buffer_free(buffers[i]);
}

/* Chooses the id of a broker request. The fleet carries out each id once, so an Idempotency-Key
 * is honoured by deriving the id from the key and the caller.
 *
 * Two kinds of request get a random id even so. One that makes a secret has a new secret each
 * time, and so is never the same request. A relayed one with no route is a piece of a transfer,
 * and a single key cannot stand for all the pieces. */
static message_id_t id_for(const exchange_t *self, op_t op, const packer_t *arguments)
{
    message_id_t id = message_id_new();
    bool is_piece = operations[op].flags & RELAYED && !operations[op].route;
    bool is_keyed = operations[op].flags & (REMEMBERED | RELAYED) && !is_piece;
    if (!self->idempotency_key || !is_keyed || self->secret.secret[0])
        return id;
    token_hash_t caller = credential_hash(bytes_of(self->token));
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_add(&text, bytes_of(self->idempotency_key));
    /* A resident's worker compares only ids, so the id must also stand for the call's content. */
    if (operation_calls_resident(&operations[op]) && arguments) {
        buffer_format(&text, "\n%s\n", operations[op].name);
        buffer_add(&text, buffer_bytes(&arguments->buffer));
    }
    crypto_generichash((unsigned char *)id.bytes, sizeof(id.bytes), (unsigned char *)text.data,
                       text.size, (const unsigned char *)caller.bytes, sizeof(caller.bytes));
    return id;
}

int exchange_ask(exchange_t *self, op_t op, packer_t *arguments, step_t *next)
{
    broker_request_free(&self->broker_request);
    self->broker_request = (broker_request_t){op, self->token, .id = id_for(self, op, arguments),
                                              .patience_ms = REQUEST_PATIENCE_MS};
    self->broker_request.waits_if_busy = self->has_had_effect || self->endpoint.takes_form;
    if (arguments) {
        self->broker_request.arguments = *arguments;
        *arguments = (packer_t){0};
    } else {
        pack_map(&self->broker_request.arguments, NULL);
    }
    self->want = WANT_REPLY;
    self->next = next;
    return 0;
}

int exchange_await(exchange_t *self, op_t op, packer_t *arguments, step_t *next)
{
    exchange_ask(self, op, arguments, next);
    self->broker_request.wait_until_ms = self->wait_until_ms;
    return 0;
}

int exchange_read_on(exchange_t *self)
{
    message_destroy(&self->broker_request.reply);
    self->want = WANT_BODY;
    return 0;
}

int exchange_answer(exchange_t *self, unsigned status)
{
    message_destroy(&self->broker_request.reply);
    self->want = WANT_ANSWER;
    self->next = NULL;
    self->status = status;
    return 0;
}

static unsigned status_of(int code)
{
    switch (code) {
    case -EINVAL:
        return MHD_HTTP_BAD_REQUEST;
    case -EACCES:
        return MHD_HTTP_UNAUTHORIZED;
    case -EPERM:
        return MHD_HTTP_FORBIDDEN;
    case -ENOENT:
        return MHD_HTTP_NOT_FOUND;
    case -EOPNOTSUPP:
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    case -ETIME:
        return MHD_HTTP_REQUEST_TIMEOUT;
    case -EEXIST:
        return MHD_HTTP_CONFLICT;
    case -E2BIG:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case -EAGAIN:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    case -ENOTCONN:
    case -ENOSPC:
    case -ETIMEDOUT:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

/* The sandbox API's SDKs repeat a request that gets a 429 or a 503. They get a 500 instead
 * wherever the request may already have had an effect. */
static unsigned status_in_dialect(const exchange_t *self)
{
    unsigned status = status_of(self->fault.code);
    if (self->dialect == DIALECT_BOX_PROXY && self->fault.code == -EOWNERDEAD)
        return MHD_HTTP_BAD_GATEWAY;
    if (self->dialect == DIALECT_BOX_PROXY && self->fault.code == -ETIME)
        return MHD_HTTP_GATEWAY_TIMEOUT;
    bool is_repeated = status == MHD_HTTP_SERVICE_UNAVAILABLE ||
                       (status == MHD_HTTP_TOO_MANY_REQUESTS &&
                        (self->has_had_effect || self->endpoint.takes_form));
    return self->dialect == DIALECT_AGENTS && is_repeated ? MHD_HTTP_INTERNAL_SERVER_ERROR : status;
}

void exchange_add_fault(const exchange_t *self, buffer_t *out)
{
    int code = self->fault.code;
    if (self->dialect == DIALECT_MCP) {
        mcp_state_add_fault(self->mcp, &self->fault, out);
        return;
    }
    if (self->dialect != DIALECT_OWN) {
        buffer_format(out, "{");
        json_add_text(out, "error", bytes_of(self->fault.message));
        json_add_object(out, buffer_bytes(&self->printed));
        buffer_format(out, "}\n");
        return;
    }
    buffer_format(out, "{\"error\":{");
    json_add_text(out, "code", bytes_of(message_error_name(code == -EOPNOTSUPP ? -EINVAL : code)));
    json_add_text(out, "message", bytes_of(self->fault.message));
    buffer_format(out, "}}\n");
}

void exchange_fail(exchange_t *self)
{
    if (self->fault.code == -EINTR)
        fault_write(&self->fault, -ENOTCONN, "this gateway is stopping; ask again");
    buffer_free(&self->body);
    buffer_free(&self->out);
    exchange_add_fault(self, &self->out);
    buffer_free(&self->printed);
    self->media_type = NULL;
    buffer_free(&self->headers);
    exchange_answer(self, status_in_dialect(self));
}

void exchange_stop(exchange_t *self)
{
    self->fault.code = -EINTR;
    if (!self->on_stop || self->on_stop(self) < 0)
        exchange_fail(self);
}

int exchange_fail_with_printed(exchange_t *self)
{
    client_fetch_printed(self->client, buffer_bytes(&self->broker_request.printed), &self->printed);
    return fault_code(&self->fault);
}

size_t exchange_size(const exchange_t *self)
{
    return self->body.size + self->encoded.size + self->kept.size + self->out.size +
           mcp_state_size(self->mcp) + self->broker_request.arguments.buffer.size +
           (self->broker_request.reply ? self->broker_request.reply->cost : 0);
}
