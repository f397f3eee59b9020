#include "store/chunk.h"

#include "base/tree.h"

static int put(void *db, bytes_t chunk, fault_t *fault)
{
    (void)fault;
    db_query(db, chunk_put, value_binary(chunk));
    return 0;
}

int chunk_fetch(db_t *db, bytes_t hash, value_t only_token, buffer_t *out, fault_t *fault)
{
    row_t chunk = db_query(db, chunk_get, value_binary(hash), only_token);
    if (!row_exists(chunk))
        return fault_set(fault, -ENOENT, "a blob's chunk is missing; send it first with blob.put");
    buffer_add(out, row_bytes(chunk, "data"));
    return 0;
}

static int get(void *db, bytes_t hash, buffer_t *out, fault_t *fault)
{
    return chunk_fetch(db, hash, VALUE_NULL, out, fault);
}

chunk_store_t chunk_store(db_t *db)
{
    return (chunk_store_t){put, get, db};
}

static bytes_t copy_for_unit(db_t *db, const buffer_t *buffer)
{
    if (!buffer->data)
        return BYTES_NONE;
    return (bytes_t){memcpy(db_alloc(db, buffer->size + 1, 1), buffer->data, buffer->size),
                     buffer->size};
}

bytes_t chunk_keep(db_t *db, bytes_t value)
{
    fault_t unused; /* A failure of put() comes out in db_finish(). */
    chunk_store_t store = chunk_store(db);
    CLEANUP(buffer_free) buffer_t payload = {0};
    payload_make(&store, value, &payload, &unused);
    return copy_for_unit(db, &payload);
}

int chunk_read(db_t *db, bytes_t payload, bytes_t *ret_value, fault_t *fault)
{
    chunk_store_t store = chunk_store(db);
    CLEANUP(buffer_free) buffer_t value = {0};
    int r = payload_read(&store, payload, &value, fault);
    if (r == 0)
        *ret_value = copy_for_unit(db, &value);
    return r;
}

bytes_t chunk_keep_json(db_t *db, bytes_t text_or_payload)
{
    return payload_is_reference(text_or_payload) ? text_or_payload
                                                 : chunk_keep(db, text_or_payload);
}

typedef struct {
    db_t *db;
    const char *path;
    bytes_t content;
} wanted_file_t;

static int read_if_wanted(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    wanted_file_t *wanted = context;
    return string_is(path, wanted->path) ? chunk_read(wanted->db, payload, &wanted->content, fault)
                                         : 0;
}

int chunk_read_file(db_t *db, bytes_t tree, const char *path, bytes_t *ret_content, fault_t *fault)
{
    wanted_file_t wanted = {db, path};
    if (tree.data && (chunk_read(db, tree, &tree, fault) < 0 ||
                      tree_each(tree, read_if_wanted, &wanted, fault) < 0))
        return fault_code(fault);
    *ret_content = wanted.content;
    return 0;
}
