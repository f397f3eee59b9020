#include "flows/sealed.h"

#include <strings.h>

#include "base/tree.h"
#include "store/chunk.h"

/* An environment's default inputs would be added to the real ones. */
static int add_unless_inputs(void *manifest, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    if (strcasecmp(path, "inputs.json") != 0)
        tree_add(manifest, bytes_of(path), payload);
    return 0;
}

int sealed_load(db_t *db, int64_t version_id, sealed_version_t *ret_version, fault_t *fault)
{
    row_t row = db_query(db, version_sealed, value_number(version_id));
    sealed_version_t version = {row_bytes(row, "label"),
                                class_parse(row_bytes(row, "classification")),
                                {row_number(row, "reflex_id"), row_number(row, "source_id")},
                                row_bytes(row, "lacks"),
                                row_bytes(row, "missing_secret")};
    bytes_t files = row_bytes(row, "environment_files");
    CLEANUP(buffer_free) buffer_t mocks = {0};
    if (version.lacks.data && files.data &&
        (chunk_read(db, files, &files, fault) < 0 ||
         tree_each(files, add_unless_inputs, &mocks, fault) < 0))
        return fault_code(fault);
    if (mocks.size > 0) {
        version.mounts.environment = row_bytes(row, "environment");
        version.mounts.environment_files = chunk_keep(db, arena_keep_buffer(db_arena(db), &mocks));
    }
    *ret_version = version;
    return 0;
}
