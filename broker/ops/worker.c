/* The handlers of what people do to workers: enroll, label, revoke, list, drain and resume. sync.c
 * has the request that workers send themselves. */
#include "base/labels.h"
#include "broker/ops/joining.h"
#include "broker/reply.h"
#include "store/journal.h"

/* Reads the request's labels into the form in which a worker offers them, separated by spaces. */
static int read_labels(call_t *call, value_t *ret_offers)
{
    CLEANUP(buffer_free) buffer_t offers = {0};
    if (labels_add_list(&offers, call_words(call, "labels"), &call->fault) < 0)
        return fault_code(&call->fault);
    *ret_offers = value_string(db_format(call->db, "%s", offers.data ? offers.data : ""));
    return 0;
}

static bytes_t describe_key(db_t *db, row_t key)
{
    CLEANUP(buffer_free) buffer_t labels = {0};
    size_t offset = 0;
    for (bytes_t label; cell_next_item(row_bytes(key, "labels"), &offset, &label);)
        buffer_join(&labels, ",", label);
    return labels.data ? bytes_of(db_format(db, "%.*s, with the labels %s", ROW_FORMAT(key, "name"),
                                            labels.data))
                       : row_bytes(key, "name");
}

int op_worker_enroll(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    value_t offers;
    if ((name.data && name_check(name, "worker", &call->fault) < 0) ||
        joining_check_key(call) < 0 || read_labels(call, &offers) < 0)
        return fault_code(&call->fault);
    row_t fleet = joining_brokers(call);
    if (!cell_next_item(row_bytes(fleet, "brokers"), &(size_t){0}, &(bytes_t){0}))
        return fault_set(&call->fault, -EINVAL,
                         "no broker of this fleet listens for other hosts; run `reflex down`, and "
                         "then `reflex up --listen ADDRESS`");
    row_t key = db_query(call->db, worker_key_add, value_text(name),
                         value_binary(wire_bytes(call->arguments, "public_key")), offers);
    if (!row_exists(key))
        return fault_set(&call->fault, -EEXIST,
                         "that name is enrolled already; choose another, or `reflex worker revoke` "
                         "it first");
    journal_audit(call->db, (audit_t){call->token_id, "worker_enroll",
                                      .detail = describe_key(call->db, key)});
    reply_columns(&call->reply, key);
    reply_columns(&call->reply, fleet);
    joining_tell_key(call);
    return 0;
}

static int not_enrolled(call_t *call)
{
    return fault_set(&call->fault, -ENOENT,
                     "no worker is enrolled as '%.*s'; `reflex worker list` shows the keys' names",
                     WIRE_FORMAT(call->arguments, "name"));
}

int op_worker_label(call_t *call)
{
    value_t offers;
    if (read_labels(call, &offers) < 0)
        return fault_code(&call->fault);
    row_t key = db_query(call->db, worker_key_label, call_text(call, "name"), offers);
    if (!row_exists(key))
        return not_enrolled(call);
    call_audit(call, "worker_label", describe_key(call->db, key));
    reply_columns(&call->reply, key);
    return 0;
}

int op_worker_revoke(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    row_t key = db_query(call->db, worker_key_revoke, value_text(name));
    if (!row_exists(key))
        return not_enrolled(call);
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
    db_news(call->db)->revoked++; /* This kind of news wakes every worker. */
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
