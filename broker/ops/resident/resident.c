/* The handlers of resident.*, which treat boxes and services alike. Operators list, show and end
 * them, and their workers attach to this broker and report on them. */
#include "broker/ops/resident/handover.h"
#include "broker/ops/resident/residents.h"
#include "broker/reply.h"

#define SAMPLES_SHOWN 120
#define LOG_SHOWN_BYTES (256 * KIB)

int op_resident_list(call_t *call)
{
    call_reply_page(call, db_query(call->db, resident_list, call_cursor(call), call_page_rows(call),
                                   call_reader(call),
                                   value_number(!wire_bool(call->arguments, "ended"))));
    return 0;
}

static int find(call_t *call, row_t *ret_resident)
{
    *ret_resident = db_query(call->db, resident_find, call_text(call, "id"));
    if (row_exists(*ret_resident) &&
        (call->role != ROLE_BOT || row_number(*ret_resident, "token_id") == call->token_id))
        return 0;
    return fault_set(&call->fault, -ENOENT, "there is no box or service with that id");
}

int op_resident_show(call_t *call)
{
    row_t resident;
    if (find(call, &resident) < 0)
        return fault_code(&call->fault);
    value_t id = row_value(resident, "id");
    reply_columns(&call->reply, db_query(call->db, resident_show, id));
    reply_rows(&call->reply, "samples",
               db_query(call->db, resident_samples, id, value_number(SAMPLES_SHOWN)));
    reply_rows(&call->reply, "logs",
               db_query(call->db, resident_logs, id, value_number(LOG_SHOWN_BYTES)));
    return 0;
}

int op_resident_end(call_t *call)
{
    row_t resident;
    residents_take_turn(call);
    if (find(call, &resident) < 0)
        return fault_code(&call->fault);
    bool changed = resident_dismiss(call->db, row_number(resident, "id"),
                                    row_number(resident, "service_id") ? "stopped" : "terminated",
                                    "an operator ended it");
    if (changed)
        call_audit(call, "resident_end", row_bytes(resident, "uuid"));
    forward_end(call, resident);
    pack_bool(&call->reply, "changed", changed);
    return 0;
}

int op_resident_put(call_t *call)
{
    return residents_relay(call, (forward_options_t){0});
}

int op_resident_get(call_t *call)
{
    return residents_relay(call, (forward_options_t){0});
}

int op_resident_attach(call_t *call)
{
    if (residents_check_worker(call) < 0)
        return fault_code(&call->fault);
    worker_peers_attach(call->worker_peers, wire_int(call->arguments, "worker"), &call->peer,
                        wire_int(call->arguments, "capacity"), clock_ms());
    return 0;
}

/* The loop passes every well-formed answer to the relay table, so this handler only fills the
 * operation's place in the table of handlers. */
int op_resident_answer(call_t *call)
{
    return fault_set(&call->fault, -EINVAL, "an answer has no reply");
}

int op_resident_sync(call_t *call)
{
    db_t *db = call->db;
    int is_drained = residents_check_worker(call);
    if (is_drained < 0)
        return fault_code(&call->fault);
    db_begin(db);
    handover_claim(call);
    WIRE_EACH (item, call->arguments, "reports") {
        resident_report_t report = forward_read_report(item, wire_int(call->arguments, "worker"));
        if (resident_record(db, &report))
            WIRE_EACH (log, item, "logs")
                resident_add_log(db, report.id, wire_int(log, "sequence"),
                                 (int)wire_int(log, "stream"), wire_bytes(log, "text"));
    }
    array_t *held = db_array(db, TYPE_BIGINT);
    WIRE_EACH (id, call->arguments, "held")
        array_add(held, value_number(wire_as_int(id)));
    pack_array(&call->reply, "ended");
    ROWS_EACH (row,
               db_query(db, resident_reconcile, call_number(call, "worker"), value_array(held))) {
        if (row_number(row, "is_held"))
            pack_int(&call->reply, NULL, row_number(row, "id"));
        else
            resident_part(db, row_number(row, "id"), PARTING_LOST, 0,
                          bytes_of("its worker does not have it"));
    }
    pack_end(&call->reply);
    pack_array(&call->reply, "resumes");
    ROWS_EACH (row, db_query(db, service_to_resume, call_number(call, "worker"), value_array(held)))
        pack_int(&call->reply, NULL, row_number(row, "id"));
    pack_end(&call->reply);
    pack_bool(&call->reply, "drained", is_drained);
    return 0;
}
