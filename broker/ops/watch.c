/* The handler of reflex.watch, by which a client learns that the catalog has changed without
 * reading it again and again. */
#include "broker/call.h"
#include "broker/reply.h"

int op_reflex_watch(call_t *call)
{
    row_t catalog = db_query(call->db, reflex_digest);
    if (bytes_equal(row_bytes(catalog, "digest"), wire_bytes(call->arguments, "digest")))
        call->awaited_job = AWAITS_CATALOG;
    reply_columns(&call->reply, catalog);
    return 0;
}
