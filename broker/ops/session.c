/* The handlers of session.*. A session is a secret that stands for a token for some hours, so that
 * a browser never keeps the token itself. A ticket is a short-lived secret whose only use is to
 * start one session. */
#include "broker/ops/joining.h"
#include "broker/reply.h"

#define SESSION_S ((int64_t)12 * 3600)
#define TICKET_S 300
#define SESSIONS_MAX 16

int op_session_show(call_t *call)
{
    reply_columns(&call->reply, db_query(call->db, token_show, value_number(call->token_id)));
    return 0;
}

/* Ends the session or ticket that the request came with. Returns whether there was one. */
static bool remove_callers(call_t *call)
{
    token_hash_t hash = call_secret_hash(call);
    return row_exists(db_query(call->db, session_remove, value_binary(token_hash_bytes(hash))));
}

int op_session_start(call_t *call)
{
    bool ticket = wire_bool(call->arguments, "ticket");
    if (call->by_ticket && ticket)
        return fault_set(&call->fault, -EPERM, "a ticket is good only for a session");
    if (joining_check_secret(call) < 0)
        return fault_code(&call->fault);
    if (call->by_ticket && !remove_callers(call))
        return fault_set(&call->fault, -EACCES, "this ticket has been used");
    reply_columns(&call->reply, db_query(call->db, session_add,
                                         value_binary(wire_bytes(call->arguments, "secret_hash")),
                                         value_number(call->token_id), value_number(ticket),
                                         value_number(ticket ? TICKET_S : SESSION_S),
                                         value_number(SESSIONS_MAX - 1)));
    return 0;
}

int op_session_end(call_t *call)
{
    pack_bool(&call->reply, "changed", remove_callers(call));
    return 0;
}
