#include "store/chunk.h"

static int put(void *db, bytes_t chunk, fault_t *fault)
{
    (void)fault;
    db_query(db, chunk_put, value_binary(chunk));
    return 0;
}

static int get(void *db, bytes_t hash, buffer_t *out, fault_t *fault)
{
    row_t chunk = db_query(db, chunk_get, value_binary(hash));
    if (!row_exists(chunk))
        return fault_set(fault, -ENOENT, "a blob's chunk is missing; send it first with blob.put");
    buffer_add(out, row_bytes(chunk, "data"));
    return 0;
}

chunk_store_t chunk_store(db_t *db)
{
    return (chunk_store_t){put, get, db};
}
