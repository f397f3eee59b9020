/* fleet.status */
#include "broker/call.h"
#include "broker/reply.h"

int op_fleet_status(call_t *call)
{
    reply_columns(&call->reply, db_query(call->db, fleet_summary));
    reply_rows(&call->reply, "workers", db_query(call->db, worker_list));
    return 0;
}
