/* blob.*: the chunks of values that are too large for a message. */
#include "broker/call.h"
#include "store/chunk.h"

int op_blob_put(call_t *call)
{
    chunk_store_t store = chunk_store(call->db);
    return store.put(store.context, wire_bytes(call->arguments, "chunk"), &call->fault);
}

int op_blob_get(call_t *call)
{
    chunk_store_t store = chunk_store(call->db);
    CLEANUP(buffer_free) buffer_t chunk = {0};
    int r = store.get(store.context, wire_bytes(call->arguments, "hash"), &chunk, &call->fault);
    pack_binary(&call->reply, "chunk", buffer_bytes(&chunk));
    return r;
}

int op_blob_missing(call_t *call)
{
    array_t *hashes = db_array(call->db, TYPE_BYTEA);
    WIRE_EACH (hash, call->arguments, "hashes")
        array_add(hashes, value_binary(wire_as_bytes(hash)));
    pack_array(&call->reply, "missing");
    ROWS_EACH (row, db_query(call->db, chunk_missing, value_array(hashes)))
        pack_int(&call->reply, NULL, row_number(row, "place"));
    pack_end(&call->reply);
    return 0;
}
