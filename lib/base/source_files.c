#include "base/source_files.h"

#include <endian.h>
#include <sodium.h>

#include "base/tree.h"

void source_files_free(source_files_t *self)
{
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i].path);
        buffer_free(&self->items[i].content);
    }
    free(self->items);
    *self = (source_files_t){0};
}

static int check_room(const source_files_t *self, const char *path, int64_t size, fault_t *fault)
{
    if (self->count == SOURCE_FILES_MAX)
        return fault_set(fault, -E2BIG, "a reflex may have at most %d files", SOURCE_FILES_MAX);
    if (size > (int64_t)(SOURCE_FILES_BYTES_MAX - self->bytes))
        return fault_set(fault, -E2BIG,
                         "with %s, the reflex's files are past their limit of %d MiB; give large "
                         "data as an input, or in a package",
                         path, (int)(SOURCE_FILES_BYTES_MAX / MIB));
    return 0;
}

static bool is_below(const char *path, const char *folder)
{
    return strncmp(path, folder, strlen(folder)) == 0 && path[strlen(folder)] == '/';
}

int source_files_add(source_files_t *self, const char *path, bytes_t content, fault_t *fault)
{
    if (!tree_path_is_safe(bytes_of(path)))
        return fault_set(fault, -EINVAL, "the path '%s' does not stay inside its folder", path);
    if (strlen(path) > SOURCE_FILE_PATH_BYTES_MAX)
        return fault_set(fault, -EINVAL, "the path of a reflex's file may have at most %d bytes",
                         SOURCE_FILE_PATH_BYTES_MAX);
    if (source_files_find(self, path).data)
        return fault_set(fault, -EINVAL, "the file %s is given twice", path);
    for (size_t i = 0; i < self->count; i++)
        if (is_below(path, self->items[i].path) || is_below(self->items[i].path, path))
            return fault_set(fault, -EINVAL, "%s and %s cannot both be files", self->items[i].path,
                             path);
    if (check_room(self, path, (int64_t)content.size, fault) < 0)
        return fault_code(fault);

    self->items = memory_grow(self->items, self->count, sizeof(*self->items));
    size_t place = self->count++;
    for (; place > 0 && strcmp(self->items[place - 1].path, path) > 0; place--)
        self->items[place] = self->items[place - 1];
    self->items[place] = (source_file_t){string_format("%s", path)};
    buffer_set(&self->items[place].content, content.data ? content : bytes_of(""));
    self->bytes += content.size;
    return 0;
}

bytes_t source_files_find(const source_files_t *self, const char *path)
{
    for (size_t i = 0; i < self->count; i++)
        if (string_is(self->items[i].path, path))
            return buffer_bytes(&self->items[i].content);
    return BYTES_NONE;
}

typedef struct {
    source_files_t *files;
    const chunk_store_t *store;
} fetching_t;

static int fetch_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    const fetching_t *fetching = context;
    CLEANUP(buffer_free) buffer_t content = {0};
    if (check_room(fetching->files, path, payload_size(payload), fault) < 0 ||
        payload_read(fetching->store, payload, &content, fault) < 0)
        return fault_code(fault);
    return source_files_add(fetching->files, path, buffer_bytes(&content), fault);
}

int source_files_fetch(source_files_t *self, const chunk_store_t *store, bytes_t tree,
                       fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t manifest = {0};
    if (payload_read(store, tree, &manifest, fault) < 0)
        return fault_code(fault);
    return tree_each(buffer_bytes(&manifest), fetch_file, &(fetching_t){self, store}, fault);
}

/* Even a short manifest is stored as a chunk, so that it adds little to each lease of a job. */
int source_files_store(const source_files_t *self, const chunk_store_t *store, buffer_t *out,
                       fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t manifest = {0};
    CLEANUP(buffer_free) buffer_t payload = {0};
    for (size_t i = 0; i < self->count; i++) {
        if (payload_make(store, buffer_bytes(&self->items[i].content), &payload, fault) < 0)
            return fault_code(fault);
        tree_add(&manifest, bytes_of(self->items[i].path), buffer_bytes(&payload));
    }
    buffer_free(out);
    return self->count ? payload_make_reference(store, buffer_bytes(&manifest), out, fault) : 0;
}

void source_bundle_free(source_bundle_t *self)
{
    buffer_free(&self->source);
    source_files_free(&self->files);
}

int source_bundle_fetch(source_bundle_t *self, const chunk_store_t *store, bytes_t source,
                        bytes_t tree, fault_t *fault)
{
    int r = payload_read(store, source, &self->source, fault);
    return r < 0 ? r : source_files_fetch(&self->files, store, tree, fault);
}

bool source_file_is_module(const char *path)
{
    return string_is(strrchr(path, '.'), ".py");
}

static void hash_piece(crypto_generichash_state *state, bytes_t piece)
{
    uint64_t size = htobe64(piece.size);
    crypto_generichash_update(state, (const unsigned char *)&size, sizeof(size));
    crypto_generichash_update(state, (const unsigned char *)piece.data, piece.size);
}

/* With files the hash is BLAKE2b. Any bytes can be sent as a source, so under SHA-256 some source
 * without files would have the same digest, and could stand in for this one. */
source_digest_t source_files_digest(const source_files_t *self, bytes_t source)
{
    source_digest_t digest;
    unsigned char *out = (unsigned char *)digest.bytes;
    if (self->count == 0) {
        crypto_hash_sha256(out, (const unsigned char *)source.data, source.size);
        return digest;
    }
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof(digest.bytes));
    hash_piece(&state, source);
    for (size_t i = 0; i < self->count; i++) {
        hash_piece(&state, bytes_of(self->items[i].path));
        hash_piece(&state, buffer_bytes(&self->items[i].content));
    }
    crypto_generichash_final(&state, out, sizeof(digest.bytes));
    return digest;
}
