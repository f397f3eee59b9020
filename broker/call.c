#include "broker/call.h"

#include <math.h>
#include <sodium.h>

#include "base/labels.h"
#include "base/log.h"
#include "broker/capacity.h"
#include "broker/chunk_access.h"
#include "broker/ops/cancel.h"
#include "broker/relay/forward.h"
#include "broker/reply.h"
#include "rules/access.h"
#include "store/journal.h"

static int (*const handlers[OP_COUNT])(call_t *) = {
#define OPERATION(identifier, ...) op_##identifier,
#include "proto/operations.def"
#undef OPERATION
};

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
    if (self->peer.is_remote && !self->peer.is_worker && !wire_get(envelope, "token"))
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

static bool key_may_offer(row_t key, bytes_t offer)
{
    size_t offset = 0;
    for (bytes_t allowed; cell_next_item(row_bytes(key, "may_offer"), &offset, &allowed);)
        if (bytes_equal(allowed, offer))
            return true;
    return false;
}

/* A worker on the Unix socket is the owner's, and may have any label. */
static int authorise_worker(call_t *self)
{
    if (!self->peer.is_remote)
        return 0;
    row_t key = db_query(self->db, worker_key_find, value_binary(curve_key_bytes(self->peer.key)));
    self->key_id = row_number(key, "id");
    if (!self->key_id)
        return fault_set(&self->fault, -EACCES, "%s", credential_unknown(CREDENTIAL_WORKER));
    /* Offers are stored as words with spaces between them, so one item could hold several. */
    WIRE_EACH (item, self->arguments, "offers")
        for (bytes_t rest = wire_as_bytes(item), offer; bytes_split(&rest, ' ', &offer);)
            if (need_is_label(offer) && !key_may_offer(key, offer))
                return fault_set(&self->fault, -EINVAL,
                                 "this worker's key does not have the label '%.*s'; take it out of "
                                 "REFLEX_LABELS, or have an admin run `reflex worker label %.*s "
                                 "LABEL...`",
                                 BYTES_FORMAT(bytes_slice(offer, strlen(NEED_LABEL), SIZE_MAX)),
                                 ROW_FORMAT(key, "name"));
    return 0;
}

/* Without a token the caller is the owner, since nobody else can open the Unix socket. */
static int authorise_client(call_t *self)
{
    if (!wire_get(self->message->envelope, "token")) {
        self->token_id = TOKEN_OWNER_ID;
        self->role = ROLE_ADMIN;
        return 0;
    }
    token_hash_t hash = call_secret_hash(self);
    row_t token = db_query(self->db, token_find, value_binary(token_hash_bytes(hash)));
    self->by_session = row_number(token, "is_session");
    self->by_ticket = row_number(token, "is_ticket");
    if (!row_exists(token) || (self->by_ticket && self->op != OP_session_start))
        return fault_set(&self->fault, -EACCES, "%s", credential_unknown(CREDENTIAL_TOKEN));
    const operation_t *operation = &operations[self->op];
    self->token_id = row_number(token, "id");
    self->role = role_parse(row_bytes(token, "role"));
    if (self->role < operation->role)
        return fault_set(&self->fault, -EPERM, "%s needs the role %s, and this token's is %.*s",
                         operation->name, role_name(operation->role),
                         BYTES_FORMAT(row_bytes(token, "role")));
    if (self->by_session && field_of_type(operation->fields, FIELD_OF_SECRET))
        return fault_set(&self->fault, -EPERM,
                         "a session cannot make a secret that would outlast it; use a token");
    if (!field_named(operation->fields, bytes_of("bot")))
        return 0;
    return access_to_bot(self->role, row_bytes(token, "name"), wire_bytes(self->arguments, "bot"),
                         &self->fault);
}

static value_t message_hash(const call_t *self)
{
    CLEANUP(packer_free) packer_t content = {0};
    pack_map(&content, NULL);
    pack_value(&content, operations[self->op].name, self->arguments);
    pack_end(&content);
    unsigned char *hash = db_alloc(self->db, crypto_generichash_BYTES_MIN, 1);
    crypto_generichash(hash, crypto_generichash_BYTES_MIN, (unsigned char *)content.buffer.data,
                       content.buffer.size, NULL, 0);
    return value_binary(((bytes_t){(const char *)hash, crypto_generichash_BYTES_MIN}));
}

static int recall(call_t *self)
{
    row_t earlier = db_query(self->db, request_find, value_number(self->token_id),
                             value_binary(call_id(self)), message_hash(self));
    if (row_number(earlier, "differs"))
        return fault_set(&self->fault, -EEXIST,
                         "this request's id or idempotency key has been used for another request; "
                         "give each its own");
    self->earlier = row_bytes(earlier, "reply");
    return 0;
}

int call_admit(call_t *self, db_t *db)
{
    self->db = db;
    self->awaited_job = self->retry_after_ms = 0;
    self->earlier = BYTES_NONE;
    packer_free(&self->reply);
    if (self->answer || operations[self->op].flags & BY_KEY)
        return 0;
    int r = self->peer.is_worker ? authorise_worker(self) : authorise_client(self);
    if (r == 0 && operations[self->op].flags & REMEMBERED)
        r = recall(self);
    return r < 0 || self->earlier.data ? r : capacity_check(self);
}

static int write_reply(call_t *self)
{
    if (self->earlier.data) {
        pack_encoded(&self->reply, NULL, self->earlier);
        return 0;
    }
    pack_map(&self->reply, NULL);
    int r = self->answer ? forward_take_answer(self) : chunk_access_check_request(self);
    if (r == 0)
        r = handlers[self->op](self);
    if (r < 0)
        return r;
    if (self->awaited_job)
        pack_bool(&self->reply, "pending", true);
    pack_end(&self->reply);
    chunk_access_add_reply(self);
    if (operations[self->op].flags & REMEMBERED && !self->awaited_job)
        db_send(self->db, request_save, value_number(self->token_id), value_binary(call_id(self)),
                value_binary(packer_bytes(&self->reply)), message_hash(self));
    return 0;
}

int call_execute(call_t *self)
{
    int r = write_reply(self);
    if (r == 0 && self->op == OP_run_cancel)
        cancel_await(self);
    return r;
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
        message_pack_error(out, call_id(self), &self->fault, self->retry_after_ms,
                           forward_printed(self));
    else
        message_pack_reply(out, call_id(self), packer_bytes(&self->reply));
}
