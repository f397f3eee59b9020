#include "base/tree.h"

#include <jansson.h>
#include <sodium.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define BASE64 sodium_base64_VARIANT_ORIGINAL
#define TREE_PATH_BYTES_MAX 1024

void tree_add(buffer_t *manifest, bytes_t path, bytes_t payload)
{
    bool first = manifest->size == 0;
    if (!first)
        buffer_resize(manifest, manifest->size - 1); /* Drop the closing bracket. */
    buffer_format(manifest, "%c{\"path\":", first ? '[' : ',');
    text_add_json(manifest, path);

    size_t size = sodium_base64_encoded_len(payload.size, BASE64);
    CLEANUP(memory_free) char *encoded = memory_new(size, 1);
    sodium_bin2base64(encoded, size, (const unsigned char *)payload.data, payload.size, BASE64);
    buffer_format(manifest, ",\"bytes\":%" PRId64 ",\"payload\":\"%s\"}]", payload_size(payload),
                  encoded);
}

bool tree_path_is_safe(bytes_t path)
{
    if (path.size == 0 || path.size > TREE_PATH_BYTES_MAX || !text_is_clean(path) ||
        path.data[path.size - 1] == '/')
        return false;
    for (bytes_t part; bytes_split(&path, '/', &part);)
        if (part.size == 0 || bytes_is(part, ".") || bytes_is(part, ".."))
            return false;
    return true;
}

static int visit_entry(json_t *entry, tree_visit_t *visit, void *context, fault_t *fault)
{
    const char *path, *encoded;
    if (json_unpack(entry, "{s:s, s:s}", "path", &path, "payload", &encoded) < 0)
        return fault_set(fault, -EINVAL, "a file in a manifest has no path or no payload");
    if (!tree_path_is_safe(bytes_of(path)))
        return fault_set(fault, -EINVAL, "the path '%s' does not stay inside its folder", path);

    size_t size, encoded_size = strlen(encoded);
    CLEANUP(memory_free) char *payload = memory_new(encoded_size, 1);
    if (sodium_base642bin((unsigned char *)payload, encoded_size, encoded, encoded_size, NULL,
                          &size, NULL, BASE64) < 0 ||
        !payload_is_valid((bytes_t){payload, size}))
        return fault_set(fault, -EINVAL, "the payload of '%s' is malformed", path);
    return visit(context, path, (bytes_t){payload, size}, fault);
}

int tree_each(bytes_t manifest, tree_visit_t *visit, void *context, fault_t *fault)
{
    if (manifest.size == 0)
        return 0;
    json_auto_t *entries = json_loadb(manifest.data, manifest.size, 0, NULL);
    if (!json_is_array(entries))
        return fault_set(fault, -EINVAL, "a manifest of files is not a JSON array");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        int r = visit_entry(json_array_get(entries, i), visit, context, fault);
        if (r < 0)
            return r;
    }
    return 0;
}

typedef struct {
    buffer_t *manifest;
    const char *new_path, *path;
} file_copy_t;

static int copy_if_wanted(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    const file_copy_t *copy = context;
    if (string_is(path, copy->path))
        tree_add(copy->manifest, bytes_of(copy->new_path), payload);
    return 0;
}

void tree_copy_file(buffer_t *manifest, const char *new_path, bytes_t source, const char *path)
{
    fault_t unused;
    tree_each(source, copy_if_wanted, &(file_copy_t){manifest, new_path, path}, &unused);
}

int tree_add_file(buffer_t *manifest, const char *path_in_tree, int folder_fd, const char *path,
                  const chunk_store_t *store, int64_t *bytes_left, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t content = {0};
    CLEANUP(buffer_free) buffer_t payload = {0};
    struct stat status;
    /* The size is checked before reading, because a sparse file or a hard link lets a job make a
     * huge file at no cost. */
    if (fstatat(folder_fd, path, &status, 0) == 0 && status.st_size > *bytes_left)
        return fault_set(fault, -EFBIG, "%s is too large", path_in_tree);
    int r = file_read(folder_fd, path, *bytes_left, &content, fault);
    if (r == 0)
        r = payload_make(store, buffer_bytes(&content), &payload, fault);
    if (r < 0)
        return r;
    *bytes_left -= (int64_t)content.size;
    tree_add(manifest, bytes_of(path_in_tree), buffer_bytes(&payload));
    return 0;
}

typedef struct {
    const chunk_store_t *store;
    int folder_fd;
} destination_t;

static int write_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    const destination_t *to = context;
    CLEANUP(buffer_free) buffer_t content = {0};
    int r = payload_read(to->store, payload, &content, fault);
    if (r == 0)
        r = file_make_parents(to->folder_fd, path, fault);
    if (r == 0)
        r = file_write(to->folder_fd, path, O_CREAT | O_TRUNC | O_NOFOLLOW, buffer_bytes(&content),
                       fault);
    return r;
}

int tree_write(bytes_t manifest, const chunk_store_t *store, int folder_fd, fault_t *fault)
{
    return tree_each(manifest, write_file, &(destination_t){store, folder_fd}, fault);
}
