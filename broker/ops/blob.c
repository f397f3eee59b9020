/* The handlers of blob.*. A value that is too large for a message travels in chunks
 * (base/payload.h), which these operations store and fetch. */
#include <sodium.h>

#include "broker/chunk_access.h"
#include "store/chunk.h"

int op_blob_put(call_t *call)
{
    chunk_store_t store = chunk_store(call->db);
    bytes_t chunk = wire_bytes(call->arguments, "chunk");
    int r = store.put(store.context, chunk, &call->fault);
    if (r < 0 || call->peer.is_worker)
        return r;
    char hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256((unsigned char *)hash, (const unsigned char *)chunk.data, chunk.size);
    db_query(call->db, chunk_sent, value_number(call->token_id),
             value_binary(((bytes_t){hash, sizeof(hash)})));
    return 0;
}

/* The chunks of a job's files are listed when its worker first asks for one of them. */
static bool worker_may_read(call_t *call)
{
    value_t job = call_number(call, "job"), key = value_id(call->key_id);
    value_t hash = value_binary(wire_bytes(call->arguments, "hash"));
    row_t lease = db_query(call->db, worker_may_read, job, key, hash);
    if (row_exists(lease) && !row_number(lease, "is_its") && !row_number(lease, "is_listed")) {
        db_query(call->db, job_chunks_list, job);
        lease = db_query(call->db, worker_may_read, job, key, hash);
    }
    return row_number(lease, "is_its");
}

int op_blob_get(call_t *call)
{
    if (call->peer.is_worker && !worker_may_read(call))
        return fault_set(&call->fault, -ENOENT,
                         "a worker may read only the files of a job that is leased to it");
    CLEANUP(buffer_free) buffer_t chunk = {0};
    int r = chunk_fetch(call->db, wire_bytes(call->arguments, "hash"),
                        chunk_access_only_token(call), &chunk, &call->fault);
    pack_binary(&call->reply, "chunk", buffer_bytes(&chunk));
    return r;
}

int op_blob_missing(call_t *call)
{
    array_t *hashes = db_array(call->db, TYPE_BYTEA);
    WIRE_EACH (hash, call->arguments, "hashes")
        array_add(hashes, value_binary(wire_as_bytes(hash)));
    pack_array(&call->reply, "missing");
    ROWS_EACH (
        row, db_query(call->db, chunk_missing, value_array(hashes), chunk_access_only_token(call)))
        pack_int(&call->reply, NULL, row_number(row, "place"));
    pack_end(&call->reply);
    return 0;
}
