#include "cli/workspace/history.h"

#include "base/diff.h"
#include "base/file.h"
#include "cli/targets.h"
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
    return workspace_file_is(path, hash);
}

/* Writes a version's source, and returns 1. Returns 0 if the right file was there already. */
static int write_source(session_t *session, bytes_t name, wire_t *version, const char *label_key,
                        fault_t *fault)
{
    bytes_t label = wire_bytes(version, label_key);
    CLEANUP(memory_free) char *inside = history_path(name, label, "py");
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (workspace_file_is(path, wire_bytes(version, "source_sha256")))
        return 0;
    CLEANUP(buffer_free) buffer_t source = {0};
    if (targets_fetch(session, name, label, "source", &source, fault) < 0 ||
        reflex_file_set_aside(path, fault) < 0)
        return fault_code(fault);
    return writing_file(session, inside, buffer_bytes(&source), fault) < 0 ? fault_code(fault) : 1;
}

static int read_source(const session_t *session, bytes_t name, bytes_t label, buffer_t *out,
                       fault_t *fault)
{
    CLEANUP(memory_free) char *inside = history_path(name, label, "py");
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    return file_read(AT_FDCWD, path, PAYLOAD_VALUE_MAX, out, fault);
}

/* Writes the diff from the version labelled `from`, or from an empty file if that is absent. Both
 * sources must be in the folder. An existing diff is kept, unless `is_new` says that one of the
 * sources has just been written. */
static int write_diff(const session_t *session, bytes_t name, bytes_t from, bytes_t to, bool is_new,
                      fault_t *fault)
{
    CLEANUP(memory_free) char *inside = history_path(name, to, "diff");
    CLEANUP(memory_free) char *path = string_format("%s/%s", session->root, inside);
    if (!is_new && access(path, F_OK) == 0)
        return 0;
    CLEANUP(buffer_free) buffer_t old = {0};
    CLEANUP(buffer_free) buffer_t new = {0};
    CLEANUP(buffer_free) buffer_t diff = {0};
    CLEANUP(buffer_free) buffer_t found = {0};
    if ((from.data && read_source(session, name, from, &old, fault) < 0) ||
        read_source(session, name, to, &new, fault) < 0 ||
        diff_make(name, (diff_side_t){from, buffer_bytes(&old)},
                  (diff_side_t){to, buffer_bytes(&new)}, &diff, fault) < 0)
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
    bytes_t previous = BYTES_NONE;
    bool previous_is_new = false;
    for (size_t i = 0; i < versions->count; i++) {
        wire_t *version = versions->items[i];
        if (!wire_get(version, "source_sha256"))
            continue;
        bool is_new = false;
        for (size_t key = 0; key < ARRAY_LEN(label_keys); key++) {
            int written = write_source(session, name, version, label_keys[key], fault);
            if (written < 0 ||
                write_diff(session, name, previous, wire_bytes(version, label_keys[key]),
                           written || previous_is_new, fault) < 0)
                return fault_code(fault);
            is_new |= written;
        }
        previous = wire_bytes(version, "first_version");
        previous_is_new = is_new;
    }
    CLEANUP(memory_free) char *inside = history_path(name, bytes_of("versions"), "json");
    return writing_list(session, inside, versions, NULL,
                        (const char *[]){"first_version", "created_at"}, fault);
}
