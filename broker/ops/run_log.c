/* The handler of run.recent, which gives a workspace the runs that it needs to bring its run log up
 * to date. */
#include "broker/call.h"

int op_run_recent(call_t *call)
{
    array_t *ids = db_array(call->db, TYPE_BIGINT);
    WIRE_EACH (id, call->arguments, "ids")
        array_add(ids, value_number(wire_as_int(id)));
    call_reply_page(call,
                    db_query(call->db, run_recent, call_cursor(call), call_reader(call),
                             call_page_rows(call), value_number(wire_int(call->arguments, "since")),
                             value_array(ids)));
    return 0;
}
