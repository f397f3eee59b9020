#include "broker/serve.h"

#include <sodium.h>

#include "base/log.h"
#include "broker/authorise.h"
#include "broker/capacity.h"
#include "broker/chunk_access.h"
#include "broker/relay/forward.h"
#include "rules/project/secret.h"
#include "store/journal.h"

static const struct {
    int (*handle)(call_t *call);
    void (*await)(call_t *call); /* NULL unless the operation has the flag THEN_WAITS */
} handlers[OP_COUNT] = {
#define OPERATION(identifier, name, role, flags, ...) \
    {op_##identifier, (flags)&THEN_WAITS ? op_##identifier##_await : NULL},
#include "proto/operations.def"
#undef OPERATION
};

/* Hashes the operation and its arguments, which tells a resend from another request that has the
 * same id. The hash is stored, so for a secret's value it is keyed: otherwise a dump of the
 * database would let anyone test guesses. A broker that has no key refuses such a request. */
static value_t message_hash(const call_t *call)
{
    secrets_key_t key = {0};
    bool is_keyed = operations[call->op].flags & TAKES_SECRET;
    if (is_keyed && secrets_key_parse(db_settings(call->db)->secrets_key, &key, &(fault_t){0}) < 0)
        return VALUE_NULL;
    CLEANUP(packer_free) packer_t content = {0};
    pack_map(&content, NULL);
    pack_value(&content, operations[call->op].name, call->arguments);
    pack_end(&content);
    unsigned char *hash = db_alloc(call->db, crypto_generichash_BYTES_MIN, 1);
    crypto_generichash(hash, crypto_generichash_BYTES_MIN, (unsigned char *)content.buffer.data,
                       content.buffer.size, key.for_hashing,
                       is_keyed ? sizeof(key.for_hashing) : 0);
    return value_binary(((bytes_t){(const char *)hash, crypto_generichash_BYTES_MIN}));
}

/* Looks for the stored reply to an earlier sending of this request. */
static int recall(call_t *call)
{
    row_t earlier = db_query(call->db, request_find, value_number(call->token_id),
                             value_binary(call_id(call)), message_hash(call));
    if (row_number(earlier, "differs"))
        return fault_set(&call->fault, -EEXIST,
                         "this request's id or idempotency key has been used for another request; "
                         "give each its own");
    call->earlier = row_bytes(earlier, "reply");
    return 0;
}

int serve_admit(call_t *call, db_t *db)
{
    call->db = db;
    call->awaited_job = call->retry_after_ms = 0;
    call->earlier = BYTES_NONE;
    packer_free(&call->reply);
    /* A call that has its worker's answer was admitted before it was forwarded. A BY_KEY handler
     * checks the key itself. */
    if (call->answer || operations[call->op].flags & BY_KEY)
        return 0;
    int r = authorise_call(call);
    if (r == 0 && operations[call->op].flags & REMEMBERED)
        r = recall(call);
    return r < 0 || call->earlier.data ? r : capacity_check(call);
}

static int write_reply(call_t *call)
{
    if (call->earlier.data) {
        pack_encoded(&call->reply, NULL, call->earlier);
        return 0;
    }
    pack_map(&call->reply, NULL);
    int r = call->answer ? forward_take_answer(call) : chunk_access_check_request(call);
    if (r == 0)
        r = handlers[call->op].handle(call);
    if (r < 0)
        return r;
    if (call->awaited_job)
        pack_bool(&call->reply, "pending", true);
    pack_end(&call->reply);
    chunk_access_add_reply(call);
    if (operations[call->op].flags & REMEMBERED && !call->awaited_job)
        db_send(call->db, request_save, value_number(call->token_id), value_binary(call_id(call)),
                value_binary(packer_bytes(&call->reply)), message_hash(call));
    return 0;
}

int serve_execute(call_t *call)
{
    int r = write_reply(call);
    if (r == 0 && handlers[call->op].await)
        handlers[call->op].await(call);
    return r;
}

void serve_audit_refusal(const call_t *call)
{
    if (call->status != -EPERM)
        return;
    fault_t unused; /* The caller is refused whether or not this is stored. */
    journal_audit(call->db,
                  (audit_t){call->token_id, "forbidden", .detail = bytes_of(call->fault.message)});
    db_finish(call->db, 0, &unused);
}

void serve_pack_reply(const call_t *call, packer_t *out)
{
    if (call->status == -EIO)
        log_error("request_failed", "%s: %s", operations[call->op].name, call->fault.message);
    if (call->status < 0)
        message_pack_error(out, call_id(call), &call->fault, call->retry_after_ms,
                           forward_printed(call));
    else
        message_pack_reply(out, call_id(call), packer_bytes(&call->reply));
}
