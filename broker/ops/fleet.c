/* fleet.status */
#include "broker/ops/joining.h"
#include "broker/reply.h"
#include "broker/room.h"

int op_fleet_status(call_t *call)
{
    reply_columns(&call->reply, db_query(call->db, fleet_summary));
    reply_columns(&call->reply, joining_brokers(call));
    fault_t why;
    pack_array(&call->reply, "troubles");
    if (room_check_disk(db_settings(call->db), &why) < 0)
        pack_string(&call->reply, NULL, why.message);
    ROWS_EACH (stalled, db_query(call->db, fleet_stalled))
        pack_text(&call->reply, NULL, row_bytes(stalled, "why"));
    pack_end(&call->reply);
    reply_rows(&call->reply, "workers", db_query(call->db, worker_list_heard));
    return 0;
}
