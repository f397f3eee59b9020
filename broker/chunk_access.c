#include "broker/chunk_access.h"

#include "base/tree.h"
#include "rules/access.h"
#include "store/chunk.h"
#include "store/repository.h"

/* This collects the payloads of one message that refer to chunks, or that list other payloads. */
typedef struct {
    db_t *db;
    array_t *references;
    bytes_t *trees, tarball;
    size_t tree_count;
} found_t;

static void found_free(found_t *self)
{
    free(self->trees);
}

static void add_payload(found_t *self, bytes_t payload)
{
    if (payload_is_reference(payload))
        array_add(self->references, value_binary(payload));
}

static void add_tree(found_t *self, bytes_t payload)
{
    if (payload.size == 0)
        return;
    add_payload(self, payload);
    self->trees = memory_grow(self->trees, self->tree_count, sizeof(payload));
    self->trees[self->tree_count++] = payload;
}

static void search_map(found_t *self, const field_t *fields, wire_t *map);

static void search_value(found_t *self, const field_t *field, wire_t *value)
{
    if (field->type == FIELD_RECORD) {
        search_map(self, field->inner, value);
    } else if (field->type == FIELD_RUN) {
        add_payload(self, wire_bytes(value, "output"));
        add_tree(self, wire_bytes(value, "files"));
    } else if (field->type == FIELD_FILES || field->type == FIELD_SUITE) {
        add_tree(self, wire_as_bytes(value));
    } else if (field->type == FIELD_PAYLOAD) { /* Only a repository has this type. */
        self->tarball = wire_as_bytes(value);
    } else if (field_is_payload(field->type) || field->type == FIELD_SPREAD) {
        add_payload(self, wire_as_bytes(value));
    }
}

static void search_map(found_t *self, const field_t *fields, wire_t *map)
{
    for (const field_t *field = fields; field && field->name; field++) {
        if (field->type != FIELD_LIST && field->type != FIELD_PAGE)
            search_value(self, field, wire_get(map, field->name));
        else
            WIRE_EACH (item, map, field->name)
                search_value(self, field->inner, item);
    }
}

static int add_file(void *self, const char *path, bytes_t payload, fault_t *fault)
{
    (void)path, (void)fault;
    add_payload(self, payload);
    return 0;
}

/* Adds the files of the trees that were found. A malformed entry is no error here: whoever reads
 * the tree later stops at the same entry, and reports it. */
static void add_files(found_t *self)
{
    chunk_store_t store = chunk_store(self->db);
    for (size_t i = 0; i < self->tree_count; i++) {
        fault_t unused;
        CLEANUP(buffer_free) buffer_t manifest = {0};
        if (payload_read(&store, self->trees[i], &manifest, &unused) == 0)
            tree_each(buffer_bytes(&manifest), add_file, self, &unused);
    }
}

value_t chunk_access_only_token(const call_t *call)
{
    return call->peer.is_worker || access_to_every_chunk(call->role) ? VALUE_NULL
                                                                     : value_number(call->token_id);
}

/* The payloads of a call to a resident are with its worker, and not in the database. */
static bool is_limited(const call_t *call)
{
    return chunk_access_only_token(call).number && !operation_calls_resident(&operations[call->op]);
}

static bool holds_all(const call_t *call, const found_t *found)
{
    if (found->references->count == 0 && !found->tarball.data)
        return true;
    return !row_exists(db_query(call->db, chunk_not_held, value_number(call->token_id),
                                value_array(found->references), value_binary(found->tarball)));
}

int chunk_access_check_request(call_t *call)
{
    if (!is_limited(call))
        return 0;
    CLEANUP(found_free) found_t found = {call->db, db_array(call->db, TYPE_BYTEA)};
    search_map(&found, operations[call->op].fields, call->arguments);
    add_files(&found);
    if (holds_all(call, &found))
        return 0;
    if (found.tarball.data &&
        !holds_all(call, &(found_t){.references = db_array(call->db, TYPE_BYTEA),
                                    .tarball = found.tarball}))
        return fault_set(&call->fault, -ENOENT, REPOSITORY_UNKNOWN);
    return fault_set(&call->fault, -ENOENT,
                     "chunks are missing that this token has not sent; send them with blob.put, or "
                     "upload the tree again");
}

void chunk_access_add_reply(call_t *call)
{
    if (!is_limited(call))
        return;
    fault_t unused; /* The broker has just written the reply itself. */
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked reply = {0};
    CLEANUP(found_free) found_t found = {call->db, db_array(call->db, TYPE_BYTEA)};
    if (wire_decode(packer_bytes(&call->reply), &reply, NULL, &unused) < 0)
        return;
    search_map(&found, operations[call->op].reply, &reply.data);
    add_files(&found);
    if (found.references->count > 0)
        db_query(call->db, chunk_hold, value_number(call->token_id), value_array(found.references));
}
