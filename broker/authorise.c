#include "broker/authorise.h"

#include "base/labels.h"
#include "rules/access.h"

static bool key_may_offer(row_t key, bytes_t offer)
{
    size_t offset = 0;
    for (bytes_t allowed; cell_next_item(row_bytes(key, "may_offer"), &offset, &allowed);)
        if (bytes_equal(allowed, offer))
            return true;
    return false;
}

/* A worker on the Unix socket belongs to the fleet's owner, and may have any label. */
static int authorise_worker(call_t *call)
{
    if (!call->peer.is_remote)
        return 0;
    row_t key = db_query(call->db, worker_key_find, value_binary(curve_key_bytes(call->peer.key)));
    call->key_id = row_number(key, "id");
    if (!call->key_id)
        return fault_set(&call->fault, -EACCES, "%s", credential_unknown(CREDENTIAL_WORKER));
    /* Offers are stored as words with spaces between them, so one item could hold several. */
    WIRE_EACH (item, call->arguments, "offers")
        for (bytes_t rest = wire_as_bytes(item), offer; bytes_split(&rest, ' ', &offer);)
            if (need_is_label(offer) && !key_may_offer(key, offer))
                return fault_set(&call->fault, -EINVAL,
                                 "this worker's key does not have the label '%.*s'; take it out of "
                                 "REFLEX_LABELS, or have an admin run `reflex worker label %.*s "
                                 "LABEL...`",
                                 BYTES_FORMAT(bytes_slice(offer, strlen(NEED_LABEL), SIZE_MAX)),
                                 ROW_FORMAT(key, "name"));
    return 0;
}

/* The local bot's token is made when it is first used. */
static row_t find_local_bot(db_t *db)
{
    row_t token = db_query(db, token_find_local, value_string(LOCAL_BOT_NAME));
    if (row_exists(token))
        return token;
    db_query(db, token_add_local, value_string(LOCAL_BOT_NAME));
    return db_query(db, token_find_local, value_string(LOCAL_BOT_NAME));
}

/* Without a token the caller is the owner, since nobody else can open the Unix socket. */
static int authorise_client(call_t *call)
{
    if (!wire_get(call->message->envelope, "token")) {
        call->token_id = TOKEN_OWNER_ID;
        call->role = ROLE_ADMIN;
        return 0;
    }
    token_hash_t hash = call_secret_hash(call);
    bool is_local_bot = wire_bool(call->message->envelope, "token");
    row_t token = is_local_bot
                      ? find_local_bot(call->db)
                      : db_query(call->db, token_find, value_binary(token_hash_bytes(hash)));
    if (is_local_bot && !row_exists(token))
        return fault_set(&call->fault, -EACCES,
                         "without a token, `reflex mcp` is the bot '" LOCAL_BOT_NAME "', and that "
                         "token has been revoked or has another role; set REFLEX_TOKEN, or run "
                         "`reflex token create " LOCAL_BOT_NAME " --role bot`");
    call->by_session = !is_local_bot && row_number(token, "is_session");
    call->by_ticket = !is_local_bot && row_number(token, "is_ticket");
    if (!row_exists(token) || (call->by_ticket && call->op != OP_session_start))
        return fault_set(&call->fault, -EACCES, "%s", credential_unknown(CREDENTIAL_TOKEN));
    const operation_t *operation = &operations[call->op];
    call->token_id = row_number(token, "id");
    call->token_name = row_bytes(token, "name");
    call->role = role_parse(row_bytes(token, "role"));
    if (call->role < operation->role)
        return fault_set(&call->fault, -EPERM, "%s needs the role %s, and this token's is %.*s",
                         operation->name, role_name(operation->role),
                         BYTES_FORMAT(row_bytes(token, "role")));
    if (call->by_session && field_of_type(operation->fields, FIELD_OF_SECRET))
        return fault_set(&call->fault, -EPERM,
                         "a session cannot make a secret that would outlast it; use a token");
    if (!field_named(operation->fields, bytes_of("bot")))
        return 0;
    return access_to_bot(call->role, call->token_name, wire_bytes(call->arguments, "bot"),
                         &call->fault);
}

int authorise_call(call_t *call)
{
    return call->peer.is_worker ? authorise_worker(call) : authorise_client(call);
}
