/* The handlers of token.*, which create, list and revoke clients' tokens. The client makes the
 * secret and sends only its hash, so no reply or row ever holds a secret. */
#include "broker/ops/joining.h"
#include "broker/reply.h"
#include "store/journal.h"
#include "store/submission.h"

static int explain_taken(call_t *call)
{
    row_t token = db_query(call->db, token_named, call_text(call, "name"));
    if (row_number(token, "revoked"))
        return fault_set(&call->fault, -EEXIST,
                         "'%.*s' was the name of a token with the role %.*s; keep that role, or "
                         "choose another name",
                         ROW_FORMAT(token, "name"), ROW_FORMAT(token, "role"));
    return fault_set(&call->fault, -EEXIST,
                     "there is a token named '%.*s'; to give it a new secret, revoke it first",
                     ROW_FORMAT(token, "name"));
}

int op_token_create(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name"), role = wire_bytes(call->arguments, "role");
    bytes_t hash = wire_bytes(call->arguments, "secret_hash");
    if (name.size == 0)
        return fault_set(&call->fault, -EINVAL, "a token needs a name");
    if (!role_parse(role))
        return fault_set(&call->fault, -EINVAL, "'%.*s' is not a role; use bot, operator or admin",
                         BYTES_FORMAT(role));
    if (joining_check_secret(call) < 0 || joining_check_key(call) < 0)
        return fault_code(&call->fault);
    row_t token =
        db_query(call->db, token_create, value_text(name), value_text(role), value_binary(hash),
                 value_binary(wire_bytes(call->arguments, "public_key")));
    if (!row_exists(token))
        return explain_taken(call);
    journal_audit(call->db,
                  (audit_t){call->token_id, "token_create",
                            .detail = bytes_of(db_format(call->db, "%.*s, as %.*s",
                                                         BYTES_FORMAT(name), BYTES_FORMAT(role)))});
    reply_columns(&call->reply, token);
    reply_columns(&call->reply, joining_brokers(call));
    joining_tell_key(call);
    return 0;
}

int op_token_list(call_t *call)
{
    call_reply_page(
        call, db_query(call->db, token_list, call_number(call, "after"), call_page_rows(call)));
    return 0;
}

int op_token_revoke(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    row_t token = db_query(call->db, token_named, value_text(name));
    if (!row_exists(token))
        return fault_set(&call->fault, -ENOENT,
                         "there is no token named '%.*s'; `reflex token list` shows them",
                         BYTES_FORMAT(name));
    if (row_number(token, "id") == TOKEN_OWNER_ID)
        return fault_set(
            &call->fault, -EINVAL,
            "the owner has no secret to revoke: it is whoever can open the fleet's socket");
    bool changed = row_exists(db_query(call->db, token_revoke, row_value(token, "id")));
    if (changed)
        call_audit(call, "token_revoke", name);
    db_news(call->db)->catalog += changed;
    pack_text(&call->reply, "name", name);
    pack_bool(&call->reply, "changed", changed);
    return 0;
}
