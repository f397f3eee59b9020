#include "cli/workspace/history.h"

#include "base/diff.h"
#include "base/file.h"
#include "cli/targets.h"
#include "cli/workspace/beside.h"
#include "cli/workspace/reflex_file.h"
#include "cli/workspace/workspace.h"
#include "cli/workspace/writing.h"

static char *history_path(bytes_t name, bytes_t stem, const char *extension)
{
    return string_format("reflex_sandbox/history/%.*s/%.*s.%s", BYTES_FORMAT(name),
                         BYTES_FORMAT(stem), extension);
}

bool history_has(const session_t *session, bytes_t name, bytes_t version, bytes_t hash)
{
    CLEANUP(memory_free) char *inside = history_path(name, version, "py");
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    /* The hash of a version with files cannot be checked without its history. */
    CLEANUP(memory_free) char *folder = beside_own_folder(path);
    return workspace_file_is(path, hash) || (access(path, F_OK) == 0 && access(folder, F_OK) == 0);
}

/* Writes a version's source and files, and returns 1. Returns 0 if they were there already. */
static int write_source(session_t *session, bytes_t name, wire_t *version, const char *label_key,
                        fault_t *fault)
{
    bytes_t label = wire_bytes(version, label_key);
    CLEANUP(memory_free) char *inside = history_path(name, label, "py");
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (beside_find_version(path, &version, 1, NULL))
        return 0;
    CLEANUP(memory_free) char *folder = beside_own_folder(path);
    CLEANUP(source_bundle_free) source_bundle_t content = {0};
    if (targets_fetch(session, name, label, "source", &content, fault) < 0 ||
        reflex_file_set_aside(path, fault) < 0 || reflex_file_set_aside(folder, fault) < 0 ||
        writing_file(session, inside, buffer_bytes(&content.source), fault) < 0 ||
        beside_write(folder, &content.files, fault) < 0)
        return fault_code(fault);
    return 1;
}

/* A version of the history, under one of its labels. */
typedef struct {
    wire_t *version;
    bytes_t label;
} labelled_t;

static int read_source(const session_t *session, bytes_t name, labelled_t it, source_bundle_t *out,
                       fault_t *fault)
{
    CLEANUP(memory_free) char *inside = history_path(name, it.label, "py");
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    CLEANUP(memory_free) char *folder = beside_own_folder(path);
    WIRE_EACH (item, it.version, "files") {
        CLEANUP(memory_free) char *file = bytes_string(wire_as_bytes(item));
        if (beside_read(folder, file, &out->files, fault) < 0)
            return fault_code(fault);
    }
    return file_read(AT_FDCWD, path, PAYLOAD_VALUE_MAX, &out->source, fault);
}

/* Writes the diff from the version `from`, or from an empty file if that is absent. Both
 * sources must be in the folder. An existing diff is kept, unless `is_new` says that one of the
 * sources has just been written. */
static int write_diff(const session_t *session, bytes_t name, labelled_t from, labelled_t to,
                      bool is_new, fault_t *fault)
{
    CLEANUP(memory_free) char *inside = history_path(name, to.label, "diff");
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (!is_new && access(path, F_OK) == 0)
        return 0;
    CLEANUP(source_bundle_free) source_bundle_t old = {0};
    CLEANUP(source_bundle_free) source_bundle_t new = {0};
    CLEANUP(buffer_free) buffer_t diff = {0};
    CLEANUP(buffer_free) buffer_t found = {0};
    if ((from.version && read_source(session, name, from, &old, fault) < 0) ||
        read_source(session, name, to, &new, fault) < 0 ||
        diff_make(name, (diff_side_t){from.label, &old}, (diff_side_t){to.label, &new}, &diff,
                  fault) < 0)
        return fault_code(fault);
    if (file_read(AT_FDCWD, path, diff.size, &found, fault) == 0 &&
        bytes_equal(buffer_bytes(&found), buffer_bytes(&diff)))
        return 0;
    return reflex_file_set_aside(path, fault) < 0
               ? fault_code(fault)
               : writing_file(session, inside, buffer_bytes(&diff), fault);
}

/* A version has its files under its first label, and under the one that a promotion gave it. A bot
 * is given no hash for a source that it may not read, and gets no files of that version. */
int history_write(session_t *session, bytes_t name, const listing_t *versions, fault_t *fault)
{
    static const char *const label_keys[] = {"version", "first_version"};
    labelled_t previous = {0};
    bool previous_is_new = false;
    for (size_t i = 0; i < versions->count; i++) {
        wire_t *version = versions->items[i];
        if (!wire_get(version, "source_sha256"))
            continue;
        bool is_new = false;
        for (size_t key = 0; key < ARRAY_LEN(label_keys); key++) {
            int written = write_source(session, name, version, label_keys[key], fault);
            if (written < 0 ||
                write_diff(session, name, previous,
                           (labelled_t){version, wire_bytes(version, label_keys[key])},
                           written || previous_is_new, fault) < 0)
                return fault_code(fault);
            is_new |= written;
        }
        previous = (labelled_t){version, wire_bytes(version, "first_version")};
        previous_is_new = is_new;
    }
    CLEANUP(memory_free) char *inside = history_path(name, bytes_of("versions"), "json");
    return writing_list(session, inside, versions, NULL,
                        (const char *[]){"first_version", "created_at"}, fault);
}
