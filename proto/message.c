#include "proto/message.h"

#include <sodium.h>
#include <stdio.h>

#define RESEND_AFTER_MS 3000

static const struct {
    int code;
    const char *name;
} errors[] = {
    {-EINVAL, "invalid"},
    {-E2BIG, "too_large"},
    {-ENOENT, "not_found"},
    {-EEXIST, "conflict"},
    {-EACCES, "unauthenticated"},
    {-EPERM, "forbidden"},
    {-EPROTO, "unsupported_version"},
    {-EAGAIN, "busy"},
    {-ENOSPC, "disk_full"},
    {-ETIMEDOUT, "too_slow"},
    {-ENOTCONN, "unavailable"},
    {-ETIME, "timeout"},
    {-EOWNERDEAD, "lost"},
    /* This row is last, because it also stands for any code that is not listed. */
    {-EIO, "internal"},
};

message_id_t message_id_new(void)
{
    message_id_t id;
    randombytes_buf(id.bytes, sizeof(id.bytes));
    return id;
}

call_key_t message_call_key(bytes_t id, int64_t resident_id)
{
    call_key_t key = {""};
    sodium_bin2hex(key.text, sizeof(key.text), (const unsigned char *)id.data,
                   MIN(id.size, MESSAGE_ID_BYTES));
    size_t size = strlen(key.text);
    snprintf(key.text + size, sizeof(key.text) - size, " %" PRId64, resident_id);
    return key;
}

message_t *message_receive(void *socket)
{
    message_t *self = memory_new(1, sizeof(*self));
    zmq_msg_init(&self->frame);
    if (zmq_msg_recv(&self->frame, socket, ZMQ_DONTWAIT) < 0) {
        message_destroy(&self);
        return NULL;
    }
    for (int more = zmq_msg_more(&self->frame); more;) {
        size_t size = sizeof(more);
        if (zmq_recv(socket, NULL, 0, ZMQ_DONTWAIT) < 0 ||
            zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &size) < 0)
            break;
    }
    return self;
}

void message_destroy(message_t **self_p)
{
    if (!*self_p)
        return;
    msgpack_unpacked_destroy(&(*self_p)->unpacked);
    zmq_msg_close(&(*self_p)->frame);
    memory_free(self_p);
}

int message_decode(message_t *self, fault_t *fault)
{
    bytes_t bytes = {zmq_msg_data(&self->frame), zmq_msg_size(&self->frame)};
    size_t values;
    int r = wire_decode(bytes, &self->unpacked, &values, fault);
    if (r < 0)
        return r;
    self->envelope = &self->unpacked.data;
    self->cost = bytes.size + values * sizeof(msgpack_object) + MSGPACK_ZONE_CHUNK_SIZE;

    int64_t version = wire_int(self->envelope, "v");
    if (version == 0)
        return fault_set(fault, -EINVAL, "a message must be a map with the protocol version as v");
    if (version != PROTOCOL_VERSION)
        return fault_set(fault, -EPROTO,
                         "this peer is too %s: it speaks protocol %" PRId64
                         ", and the broker %d; upgrade %s",
                         version < PROTOCOL_VERSION ? "old" : "new", version, PROTOCOL_VERSION,
                         version < PROTOCOL_VERSION ? "it" : "the brokers first");
    return 0;
}

bool message_answers(const message_t *self, const message_id_t *id)
{
    return bytes_equal(wire_bytes(self->envelope, "id"), (bytes_t){id->bytes, sizeof(id->bytes)});
}

wire_t *message_body(const message_t *self)
{
    return wire_get(self->envelope, "ok");
}

int message_error_code(bytes_t name)
{
    size_t i = 0;
    while (i < ARRAY_LEN(errors) - 1 && !bytes_is(name, errors[i].name))
        i++;
    return errors[i].code;
}

int message_fault(const message_t *self, fault_t *fault)
{
    wire_t *error = wire_get(self->envelope, "error");
    return error ? fault_set(fault, message_error_code(wire_bytes(error, "code")), "%.*s",
                             WIRE_FORMAT(error, "message"))
                 : 0;
}

int64_t message_retry_after_ms(const message_t *self)
{
    return MIN(wire_int(wire_get(self->envelope, "error"), "retry_after_ms"), WAIT_MS_MAX);
}

bytes_t message_printed(const message_t *self)
{
    return wire_bytes(wire_get(self->envelope, "error"), "printed");
}

const char *message_error_name(int code)
{
    size_t i = 0;
    while (i < ARRAY_LEN(errors) - 1 && errors[i].code != code)
        i++;
    return errors[i].name;
}

int64_t message_silence_ms(op_t op)
{
    return RESEND_AFTER_MS + (operations[op].flags & SLOW ? REPORT_MS_MAX : 0);
}

static void begin_envelope(packer_t *out)
{
    pack_map(out, NULL);
    pack_int(out, "v", PROTOCOL_VERSION);
}

const char token_of_local_bot[] = "\n" LOCAL_BOT_NAME;

void message_pack_request(packer_t *out, const message_id_t *id, op_t op, const char *token,
                          bytes_t arguments)
{
    message_pack_repeat(out, id, op, token, arguments, 0);
}

void message_pack_repeat(packer_t *out, const message_id_t *id, op_t op, const char *token,
                         bytes_t arguments, int64_t age_ms)
{
    begin_envelope(out);
    if (operations[op].flags & RELAYED)
        pack_int(out, "age_ms", age_ms);
    pack_binary(out, "id", (bytes_t){id->bytes, sizeof(id->bytes)});
    pack_string(out, "op", operations[op].name);
    if (token == token_of_local_bot)
        pack_bool(out, "token", true);
    else
        pack_string(out, "token", token);
    if (arguments.size > 0)
        pack_encoded(out, "args", arguments);
    pack_end(out);
}

int message_check_size(const packer_t *request, op_t op, fault_t *fault)
{
    if (request->buffer.size <= MESSAGE_BYTES_MAX)
        return 0;
    return fault_set(fault, -E2BIG,
                     "this %s request takes %zu bytes, and one may take %" PRId64
                     "; send fewer items at once",
                     operations[op].name, request->buffer.size, MESSAGE_BYTES_MAX);
}

void message_pack_reply(packer_t *out, bytes_t id, bytes_t body)
{
    begin_envelope(out);
    pack_binary(out, "id", id);
    pack_encoded(out, "ok", body);
    pack_end(out);
}

void message_pack_error(packer_t *out, bytes_t id, const fault_t *fault, int64_t retry_after_ms,
                        bytes_t printed)
{
    begin_envelope(out);
    pack_binary(out, "id", id);
    pack_map(out, "error");
    pack_string(out, "code", message_error_name(fault->code));
    pack_string(out, "message", fault->message);
    if (retry_after_ms > 0)
        pack_int(out, "retry_after_ms", retry_after_ms);
    if (printed.data)
        pack_binary(out, "printed", printed);
    pack_end(out);
    pack_end(out);
}

void message_pack_wake(packer_t *out)
{
    begin_envelope(out);
    pack_string(out, "notice", "wake");
    pack_end(out);
}

void message_begin_order(packer_t *out)
{
    begin_envelope(out);
    pack_string(out, "notice", "order");
}

bool message_is_order(const message_t *self)
{
    return bytes_is(wire_bytes(self->envelope, "notice"), "order");
}

bool message_is_wake(const message_t *self)
{
    return bytes_is(wire_bytes(self->envelope, "notice"), "wake");
}

bool socket_event_receive(void *monitor, socket_event_t *ret_event)
{
    CLEANUP(message_destroy) message_t *report = message_receive(monitor);
    if (!report || zmq_msg_size(&report->frame) != sizeof(*ret_event))
        return false;
    memcpy(ret_event, zmq_msg_data(&report->frame), sizeof(*ret_event));
    return true;
}
