#include "flows/suite.h"

#include "base/tree.h"
#include "store/chunk.h"

bool suite_recall(db_t *db, int64_t token_id, program_t *program)
{
    row_t latest =
        db_query(db, suite_latest, value_number(program->reflex_id), value_number(token_id));
    if (!row_exists(latest))
        return false;
    program->files = row_bytes(latest, "files");
    if (!program->environment.data) {
        program->environment = row_bytes(latest, "environment");
        program->environment_files = row_bytes(latest, "environment_files");
    }
    return true;
}

static const char *path_of(db_t *db, bytes_t reflex)
{
    return db_format(db, SUITE_FOLDER "/%.*s" SUITE_SUFFIX, BYTES_FORMAT(reflex));
}

int suite_read(db_t *db, bytes_t suite, bytes_t reflex, bytes_t *ret_tests, fault_t *fault)
{
    return chunk_read_file(db, suite, path_of(db, reflex), ret_tests, fault);
}

typedef struct {
    const char *left_out;
    buffer_t *manifest;
} copy_t;

static int copy_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    const copy_t *copy = context;
    if (!string_is(path, copy->left_out))
        tree_add(copy->manifest, bytes_of(path), payload);
    return 0;
}

int suite_replace(db_t *db, bytes_t suite, bytes_t reflex, bytes_t tests, bytes_t *ret_manifest,
                  fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t manifest = {0};
    copy_t copy = {path_of(db, reflex), &manifest};
    if (suite.data &&
        (chunk_read(db, suite, &suite, fault) < 0 || tree_each(suite, copy_file, &copy, fault) < 0))
        return fault_code(fault);
    tree_add(&manifest, bytes_of(copy.left_out), chunk_keep(db, tests.data ? tests : bytes_of("")));
    *ret_manifest = arena_keep_buffer(db_arena(db), &manifest);
    return 0;
}
