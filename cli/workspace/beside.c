#include "cli/workspace/beside.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/tree.h"
#include "cli/workspace/workspace.h"

char *beside_own_folder(const char *path)
{
    bytes_t stem = workspace_stem(path);
    return string_format("%.*s.files", (int)(stem.data + stem.size - path), path);
}

static bool is_quarantine(const char *folder)
{
    CLEANUP(memory_free) char *real = realpath(folder, NULL);
    const char *ending = workspace_folder(FOLDER_QUARANTINE);
    return real && strlen(real) > strlen(ending) &&
           string_is(real + strlen(real) - strlen(ending), ending);
}

/* A quarantined reflex leaves its files in the sandbox, where its author will mend them. */
char *beside_folder(const char *path)
{
    char *own = beside_own_folder(path);
    if (access(own, F_OK) == 0)
        return own;
    CLEANUP(memory_free) char *copy = own;
    const char *folder = dirname(copy);
    return string_format(is_quarantine(folder) ? "%s/.." : "%s", folder);
}

int beside_read(const char *folder, const char *inside, source_files_t *files, fault_t *fault)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", folder, inside);
    CLEANUP(memory_free) char *top = realpath(folder, NULL);
    CLEANUP(memory_free) char *real = top ? realpath(path, NULL) : NULL;
    struct stat status;
    if (!real || stat(real, &status) < 0)
        return fault_errno(fault, "cannot read %s", path);
    size_t top_size = string_is(top, "/") ? 0 : strlen(top);
    if (strncmp(real, top, top_size) != 0 || real[top_size] != '/')
        return fault_set(fault, -EINVAL,
                         "%s is a link that leads out of the reflex's folder; put a copy there",
                         path);
    if (!S_ISREG(status.st_mode))
        return fault_set(fault, -EINVAL, "%s is not a regular file; `files` names each file", path);

    /* A file that is too large is read only so far that source_files_add() refuses it. */
    CLEANUP(buffer_free) buffer_t content = {0};
    int r = file_read(AT_FDCWD, real, SOURCE_FILES_BYTES_MAX, &content, fault);
    return r < 0 && r != -EFBIG ? r
                                : source_files_add(files, inside, buffer_bytes(&content), fault);
}

bool beside_may_be_declared(bytes_t source)
{
    static const char word[] = "files";
    source = text_without_bom(source);
    for (bytes_t rest = source; rest.size > 0;) {
        const char *found = memmem(rest.data, rest.size, word, strlen(word));
        if (!found)
            break;
        rest = bytes_slice(rest, found - rest.data + strlen(word), SIZE_MAX);
        bytes_t after = text_trim(rest);
        if ((found == source.data || found[-1] == '\n' || found[-1] == '\r') && after.size > 0 &&
            (after.data[0] == '=' || after.data[0] == ':'))
            return true;
    }
    return false;
}

bool beside_may_be_declared_in(const char *path)
{
    fault_t unused;
    CLEANUP(buffer_free) buffer_t source = {0};
    return file_read(AT_FDCWD, path, PAYLOAD_VALUE_MAX, &source, &unused) == 0 &&
           beside_may_be_declared(buffer_bytes(&source));
}

/* If one of the version's files cannot be read, the digest is that of no version. */
static source_digest_t digest_as(const char *path, bytes_t source, wire_t *version)
{
    fault_t unused;
    CLEANUP(source_files_free) source_files_t files = {0};
    CLEANUP(memory_free) char *folder = beside_folder(path);
    WIRE_EACH (item, version, "files") {
        CLEANUP(memory_free) char *inside = bytes_string(wire_as_bytes(item));
        if (beside_read(folder, inside, &files, &unused) < 0)
            return (source_digest_t){0};
    }
    return source_files_digest(&files, source);
}

static bool have_same_paths(wire_t *one, wire_t *other)
{
    bool are_same = wire_count(one, "files") == wire_count(other, "files");
    for (size_t i = 0; are_same && i < wire_count(one, "files"); i++)
        are_same = bytes_equal(wire_as_bytes(wire_item(one, "files", i)),
                               wire_as_bytes(wire_item(other, "files", i)));
    return are_same;
}

wire_t *beside_find_version(const char *path, wire_t *const *versions, size_t count,
                            bool *ret_is_promoted)
{
    fault_t unused;
    CLEANUP(buffer_free) buffer_t source = {0};
    if (file_read(AT_FDCWD, path, PAYLOAD_VALUE_MAX, &source, &unused) < 0)
        return NULL;
    wire_t *found = NULL;
    bool is_promoted = false;
    source_digest_t digest = {0};
    for (size_t i = 0; i < count && !is_promoted; i++) {
        if (i == 0 || !have_same_paths(versions[i - 1], versions[i]))
            digest = digest_as(path, buffer_bytes(&source), versions[i]);
        bytes_t hash = source_digest_bytes(digest);
        is_promoted = bytes_equal(hash, wire_bytes(versions[i], "promoted_sha256"));
        if (is_promoted || bytes_equal(hash, wire_bytes(versions[i], "source_sha256")))
            found = versions[i];
    }
    if (ret_is_promoted)
        *ret_is_promoted = is_promoted;
    return found;
}

typedef enum {
    COPY_ABSENT,
    COPY_SAME,
    COPY_OTHER,
} copy_t;

static copy_t copy_in(const char *folder, const source_file_t *file)
{
    fault_t unused;
    CLEANUP(source_files_free) source_files_t present = {0};
    int r = beside_read(folder, file->path, &present, &unused);
    if (r < 0)
        return r == -ENOENT ? COPY_ABSENT : COPY_OTHER;
    return bytes_equal(source_files_find(&present, file->path), buffer_bytes(&file->content))
               ? COPY_SAME
               : COPY_OTHER;
}

const char *beside_find_clash(const char *folder, const source_files_t *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (copy_in(folder, &files->items[i]) == COPY_OTHER)
            return files->items[i].path;
    return NULL;
}

bool beside_has_all(const char *folder, const source_files_t *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (copy_in(folder, &files->items[i]) != COPY_SAME)
            return false;
    return true;
}

int beside_write(const char *folder, const source_files_t *files, fault_t *fault)
{
    for (size_t i = 0; i < files->count; i++) {
        const source_file_t *file = &files->items[i];
        CLEANUP(memory_free) char *path = string_format("%s/%s", folder, file->path);
        if (access(path, F_OK) < 0 &&
            (file_make_parents(AT_FDCWD, path, fault) < 0 ||
             file_replace(path, 0666, buffer_bytes(&file->content), fault) < 0))
            return fault_code(fault);
    }
    return 0;
}

void beside_remove(const char *path, wire_t *version)
{
    CLEANUP(memory_free) char *folder = beside_own_folder(path);
    WIRE_EACH (item, version, "files") {
        bytes_t inside = wire_as_bytes(item);
        CLEANUP(memory_free) char *file = string_format("%s/%.*s", folder, BYTES_FORMAT(inside));
        bool is_gone = tree_path_is_safe(inside) && unlink(file) == 0;
        while (is_gone && strlen(file) > strlen(folder)) {
            *strrchr(file, '/') = '\0';
            is_gone = rmdir(file) == 0;
        }
    }
}
