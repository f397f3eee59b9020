#include "gateway/exchange.h"

#include <microhttpd.h>
#include <sodium.h>

#include "proto/json/write.h"

/* Long enough for a broker or the database to start again. */
#define PATIENCE_MS 8000

void exchange_free(exchange_t *self)
{
    packer_free(&self->errand.arguments);
    message_destroy(&self->errand.reply);
    free(self->token);
    free(self->idempotency_key);
    json_decref(self->parameters);
    packer_free(&self->packed);
    msgpack_unpacked_destroy(&self->unpacked);
    buffer_t *buffers[] = {&self->body, &self->encoded, &self->kept, &self->out, &self->allow};
    for (size_t i = 0; i < ARRAY_LEN(buffers); i++)
        buffer_free(buffers[i]);
}

/* A new secret is another request each time, so no key can stand for it. */
static message_id_t id_for(const exchange_t *self, op_t op)
{
    message_id_t id = message_id_new();
    if (!self->idempotency_key || !(operations[op].flags & REMEMBERED) || self->secret.secret[0])
        return id;
    token_hash_t caller = credential_hash(bytes_of(self->token));
    crypto_generichash((unsigned char *)id.bytes, sizeof(id.bytes),
                       (const unsigned char *)self->idempotency_key, strlen(self->idempotency_key),
                       (const unsigned char *)caller.bytes, sizeof(caller.bytes));
    return id;
}

int exchange_ask(exchange_t *self, op_t op, packer_t *arguments, step_t *next)
{
    packer_free(&self->errand.arguments);
    message_destroy(&self->errand.reply);
    self->errand = (errand_t){op, self->token, .id = id_for(self, op), .patience_ms = PATIENCE_MS};
    if (arguments) {
        self->errand.arguments = *arguments;
        *arguments = (packer_t){0};
    } else {
        pack_map(&self->errand.arguments, NULL);
    }
    self->want = WANT_REPLY;
    self->next = next;
    return 0;
}

int exchange_await(exchange_t *self, op_t op, packer_t *arguments, step_t *next)
{
    exchange_ask(self, op, arguments, next);
    self->errand.wait_until_ms = self->wait_until_ms;
    return 0;
}

int exchange_answer(exchange_t *self, unsigned status)
{
    message_destroy(&self->errand.reply);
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

void exchange_add_fault(const exchange_t *self, buffer_t *out)
{
    int code = self->fault.code;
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
    self->media_type = NULL;
    exchange_answer(self, status_of(self->fault.code));
}

size_t exchange_size(const exchange_t *self)
{
    return self->body.size + self->encoded.size + self->kept.size + self->out.size +
           self->errand.arguments.buffer.size + (self->errand.reply ? self->errand.reply->cost : 0);
}
