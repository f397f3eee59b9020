/* worker.*, except sync: what people do to workers. */
#include "broker/ops/joining.h"
#include "broker/reply.h"
#include "store/journal.h"

int op_worker_enroll(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    if ((name.data && name_check(name, "worker", &call->fault) < 0) || joining_check_key(call) < 0)
        return fault_code(&call->fault);
    row_t fleet = joining_brokers(call);
    if (!cell_next_item(row_bytes(fleet, "brokers"), &(size_t){0}, &(bytes_t){0}))
        return fault_set(&call->fault, -EINVAL,
                         "no broker of this fleet listens for other hosts; run `reflex down`, and "
                         "then `reflex up --listen ADDRESS`");
    row_t key = db_query(call->db, worker_key_add, value_text(name),
                         value_binary(wire_bytes(call->arguments, "public_key")));
    if (!row_exists(key))
        return fault_set(&call->fault, -EEXIST,
                         "that name is enrolled already; choose another, or `reflex worker revoke` "
                         "it first");
    journal_audit(call->db,
                  (audit_t){call->token_id, "worker_enroll", .detail = row_bytes(key, "name")});
    reply_columns(&call->reply, key);
    reply_columns(&call->reply, fleet);
    joining_tell_key(call);
    return 0;
}

int op_worker_revoke(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    row_t key = db_query(call->db, worker_key_revoke, value_text(name));
    if (!row_exists(key))
        return fault_set(&call->fault, -ENOENT,
                         "no worker is enrolled as '%.*s'; `reflex worker list` shows the keys' "
                         "names",
                         BYTES_FORMAT(name));
    if (row_number(key, "id"))
        call_audit(call, "worker_revoke", name);
    pack_text(&call->reply, "name", name);
    pack_bool(&call->reply, "changed", row_number(key, "id"));
    return 0;
}

int op_worker_list(call_t *call)
{
    call_reply_page(
        call, db_query(call->db, worker_list, call_number(call, "after"), call_page_rows(call)));
    return 0;
}

static int set_drained(call_t *call, bool drained, const char *action)
{
    row_t workers =
        db_query(call->db, worker_set_drained, call_text(call, "name"), value_number(drained));
    if (!row_exists(workers))
        return fault_set(&call->fault, -ENOENT,
                         "no connected worker has '%.*s' as its name, its host or its key; `reflex "
                         "worker list` shows them",
                         WIRE_FORMAT(call->arguments, "name"));
    ROWS_EACH (worker, workers)
        if (row_number(worker, "changed"))
            call_audit(call, action, row_bytes(worker, "name"));
    db_news(call->db)->revoked++; /* which wakes every worker */
    reply_rows(&call->reply, "workers", workers);
    return 0;
}

int op_worker_drain(call_t *call)
{
    return set_drained(call, true, "worker_drain");
}

int op_worker_resume(call_t *call)
{
    return set_drained(call, false, "worker_resume");
}
