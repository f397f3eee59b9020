#include "broker/call.h"

#include <math.h>

#include "broker/reply.h"
#include "store/journal.h"

bytes_t call_id(const call_t *self)
{
    bytes_t id = wire_bytes(self->message->envelope, "id");
    return id.size == MESSAGE_ID_BYTES ? id : BYTES_NONE;
}

static int parse(call_t *self)
{
    fault_t *fault = &self->fault;
    int r = message_decode(self->message, fault);
    if (r < 0)
        return r;
    wire_t *envelope = self->message->envelope;
    if (!call_id(self).data)
        return fault_set(fault, -EINVAL, "a request needs an id of %d bytes", MESSAGE_ID_BYTES);
    r = operation_find(wire_bytes(envelope, "op"), &self->op, fault);
    if (r < 0)
        return r;

    const operation_t *operation = &operations[self->op];
    if (self->peer.is_worker ? !(operation->flags & FOR_WORKERS) : operation->role == ROLE_NONE)
        return fault_set(fault, -EPERM, "%s is not for %s", operation->name,
                         self->peer.is_worker ? "workers" : "clients");
    if (self->peer.is_remote && !self->peer.is_worker && !wire_bytes(envelope, "token").data)
        return fault_set(fault, -EACCES, "a request over TCP needs a token");
    self->arguments = wire_get(envelope, "args");
    self->received_ms = clock_ms();
    self->wait_until_ms =
        self->received_ms + MIN(wire_int(self->arguments, "wait_ms"), WAIT_MS_MAX);
    return operation_check(self->op, self->arguments, fault);
}

call_t *call_new(const peer_t *peer, message_t *message)
{
    call_t *self = memory_new(1, sizeof(*self));
    self->peer = *peer;
    self->message = message;
    self->status = parse(self);
    self->cost = sizeof(*self) + message->cost;
    return self;
}

void call_destroy(call_t **self_p)
{
    if (!*self_p)
        return;
    message_destroy(&(*self_p)->message);
    packer_free(&(*self_p)->reply);
    packer_free(&(*self_p)->order);
    message_destroy(&(*self_p)->answer);
    memory_free(self_p);
}

static size_t page_size(const call_t *self)
{
    int64_t limit = wire_int(self->arguments, "limit");
    return limit ? limit : LIST_ROWS_MAX;
}

value_t call_page_rows(const call_t *self)
{
    return value_number(page_size(self) + 1);
}

void call_reply_page(call_t *self, row_t first)
{
    const char *key = field_of_type(operations[self->op].reply, FIELD_PAGE)->name;
    bool more = row_exists(reply_rows_up_to(&self->reply, key, first, page_size(self)));
    pack_bool(&self->reply, "more", more);
}

token_hash_t call_secret_hash(const call_t *self)
{
    return credential_hash(wire_bytes(self->message->envelope, "token"));
}

double call_real(const call_t *self, const char *key)
{
    return wire_get(self->arguments, key) ? wire_real(self->arguments, key) : NAN;
}

json_t *call_words(const call_t *self, const char *key)
{
    json_t *words = wire_get(self->arguments, key) ? db_json_keep(self->db, json_array()) : NULL;
    WIRE_EACH (word, self->arguments, key)
        json_array_append_new(words,
                              json_stringn(wire_as_bytes(word).data, wire_as_bytes(word).size));
    return words;
}

void call_audit(const call_t *self, const char *action, bytes_t object)
{
    bytes_t reason = wire_bytes(self->arguments, "reason");
    const char *detail = db_format(self->db, "%.*s%s%.*s", BYTES_FORMAT(object),
                                   reason.size > 0 ? ": " : "", BYTES_FORMAT(reason));
    journal_audit(self->db, (audit_t){self->token_id, action, .detail = bytes_of(detail)});
}

program_t call_program(wire_t *map)
{
    return (program_t){
        .name = wire_bytes(map, "name"),
        .source = wire_bytes(map, "source"),
        .version = wire_bytes(map, "version"),
        .files = wire_bytes(map, "tests"),
        .environment = wire_bytes(map, "env"),
        .environment_files = wire_bytes(map, "env_files"),
        .source_files = wire_bytes(map, "files"),
    };
}

value_t call_reader(const call_t *self)
{
    return self->role == ROLE_BOT ? value_number(self->token_id) : VALUE_NULL;
}

int call_explain_missing(call_t *self, const char *noun, int64_t id)
{
    return fault_set(&self->fault, -ENOENT, "there is no %s %" PRId64 "%s", noun, id,
                     self->role == ROLE_BOT ? " among this bot's" : "");
}
