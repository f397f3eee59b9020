#include "broker/call.h"

#include <math.h>
#include <sodium.h>

#include "base/log.h"
#include "rules/access.h"
#include "store/journal.h"

static int (*const handlers[OP_COUNT])(call_t *) = {
#define OPERATION(identifier, ...) op_##identifier,
#include "proto/operations.def"
#undef OPERATION
};

static bytes_t request_id(const call_t *self)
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
    if (!request_id(self).data)
        return fault_set(fault, -EINVAL, "a request needs an id of %d bytes", MESSAGE_ID_BYTES);
    r = operation_find(wire_bytes(envelope, "op"), &self->op, fault);
    if (r < 0)
        return r;

    const operation_t *operation = &operations[self->op];
    if (self->peer.is_worker ? !(operation->flags & FOR_WORKERS) : operation->role == ROLE_NONE)
        return fault_set(fault, -EPERM, "%s is not served on the %s' endpoint", operation->name,
                         self->peer.is_worker ? "workers" : "clients");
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
    return self;
}

void call_destroy(call_t **self_p)
{
    if (!*self_p)
        return;
    message_destroy(&(*self_p)->message);
    packer_free(&(*self_p)->reply);
    memory_free(self_p);
}

/* Without a token the caller is the owner, since nobody else can open the socket. */
static int authorise(call_t *self)
{
    wire_t *given = wire_get(self->message->envelope, "token");
    self->token_id = TOKEN_OWNER_ID;
    self->role = ROLE_ADMIN;
    if (self->peer.is_worker || !given)
        return 0;

    bytes_t secret = wire_as_bytes(given);
    char hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256((unsigned char *)hash,
                       (const unsigned char *)(secret.data ? secret.data : ""), secret.size);
    row_t token = db_query(self->db, token_find, value_binary(((bytes_t){hash, sizeof(hash)})));
    if (!row_exists(token))
        return fault_set(
            &self->fault, -EACCES,
            "this fleet does not know the token, or has revoked it; correct or unset REFLEX_TOKEN");
    const operation_t *operation = &operations[self->op];
    self->token_id = row_number(token, "id");
    self->role = role_parse(row_bytes(token, "role"));
    if (self->role < operation->role)
        return fault_set(&self->fault, -EPERM, "%s needs the role %s, and this token's is %.*s",
                         operation->name, role_name(operation->role),
                         BYTES_FORMAT(row_bytes(token, "role")));
    if (!operation_has_field(self->op, "bot"))
        return 0;
    return access_to_bot(self->role, row_bytes(token, "name"), wire_bytes(self->arguments, "bot"),
                         &self->fault);
}

static int handle(call_t *self)
{
    pack_map(&self->reply, NULL);
    int r = handlers[self->op](self);
    if (r == 0)
        pack_end(&self->reply);
    return r;
}

static int handle_once(call_t *self)
{
    value_t token = value_number(self->token_id), id = value_binary(request_id(self));
    row_t earlier = db_query(self->db, request_find, token, id);
    if (row_exists(earlier)) {
        pack_encoded(&self->reply, NULL, row_bytes(earlier, "reply"));
        return 0;
    }
    int r = handle(self);
    if (r == 0)
        db_query(self->db, request_save, token, id, value_binary(packer_bytes(&self->reply)));
    return r;
}

int call_execute(call_t *self, db_t *db)
{
    self->db = db;
    self->awaited_job = 0;
    packer_free(&self->reply);
    int r = authorise(self);
    if (r < 0)
        return r;
    return operations[self->op].flags & REMEMBERED ? handle_once(self) : handle(self);
}

void call_audit_refusal(const call_t *self)
{
    if (self->status != -EPERM)
        return;
    fault_t unused; /* the caller is refused either way */
    journal_audit(self->db,
                  (audit_t){self->token_id, "forbidden", .detail = bytes_of(self->fault.message)});
    db_finish(self->db, 0, &unused);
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

program_t call_program(wire_t *map)
{
    return (program_t){
        .name = wire_bytes(map, "name"),
        .source = wire_bytes(map, "source"),
        .version = wire_bytes(map, "version"),
        .files = wire_bytes(map, "tests"),
        .environment = wire_bytes(map, "env"),
        .environment_files = wire_bytes(map, "env_files"),
    };
}

value_t call_only_token(const call_t *self)
{
    return self->role == ROLE_BOT ? value_number(self->token_id) : VALUE_NULL;
}

void call_pack_reply(const call_t *self, packer_t *out)
{
    if (self->status == -EIO)
        log_error("request_failed", "%s: %s", operations[self->op].name, self->fault.message);
    if (self->status < 0)
        message_pack_error(out, request_id(self), &self->fault);
    else
        message_pack_reply(out, request_id(self), packer_bytes(&self->reply));
}
