#include "rules/repository/export.h"

#include "base/tree.h"

#define SAVED_NAME "changes"
/* A size of more digits could overflow, and no job can save that much. */
#define SIZE_DIGITS_MAX 12

const void *export_report_decode(decoding_t *decoding, json_t *json)
{
    export_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    decode_unpack(decoding, json, "{s?s}", "unusable", &report->unusable);
    if (!report->unusable)
        decode_unpack(decoding, json, "{s:s}", "tree", &report->tree);
    return report;
}

bytes_t export_why_unusable(const task_t *task)
{
    const export_report_t *report = task->report;
    if (!report)
        return task_why_no_report(task);
    if (report->unusable)
        return bytes_of(report->unusable);
    if (task->files.size == 0)
        return bytes_of("the files that the patch changes are too large for a worker to keep; "
                        "raise REFLEX_ARTIFACTS_MB");
    return BYTES_NONE;
}

static int take_saved(void *payload_of_saved, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    if (string_is(path, SAVED_NAME))
        buffer_set(payload_of_saved, payload);
    return 0;
}

int export_load(const chunk_store_t *store, bytes_t files, buffer_t *out, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t manifest = {0};
    CLEANUP(buffer_free) buffer_t payload = {0};
    if (payload_read(store, files, &manifest, fault) < 0)
        return fault_code(fault);
    if (tree_each(buffer_bytes(&manifest), take_saved, &payload, fault) < 0 || !payload.data)
        return fault_set(fault, -EBADMSG, "the export job has not saved the patch's files");
    return payload_read(store, buffer_bytes(&payload), out, fault);
}

static bool parse_mode(bytes_t text, export_mode_t *ret_mode)
{
    static const export_mode_t modes[] = {EXPORT_DELETED, EXPORT_FILE, EXPORT_EXECUTABLE,
                                          EXPORT_LINK};
    for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
        CLEANUP(memory_free) char *octal = string_format("%o", modes[i]);
        if (bytes_is(text, octal)) {
            *ret_mode = modes[i];
            return true;
        }
    }
    return false;
}

static bool parse_size(bytes_t text, size_t *ret_size)
{
    size_t size = 0;
    if (text.size == 0 || text.size > SIZE_DIGITS_MAX)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        size = size * 10 + (size_t)(text.data[i] - '0');
    }
    *ret_size = size;
    return true;
}

int export_next(bytes_t *rest, exported_file_t *ret_file, fault_t *fault)
{
    if (rest->size == 0)
        return 0;
    bytes_t line, mode_text, size_text;
    export_mode_t mode;
    size_t size;
    if (!memchr(rest->data, '\0', rest->size) || !bytes_split(rest, '\0', &line) ||
        !bytes_split(&line, ' ', &mode_text) || !bytes_split(&line, ' ', &size_text) ||
        !parse_mode(mode_text, &mode) || !parse_size(size_text, &size) || size > rest->size ||
        (mode == EXPORT_DELETED && size > 0))
        return fault_set(fault, -EBADMSG, "what the export job has saved is malformed");
    if (!tree_path_is_safe(line))
        return fault_set(fault, -EBADMSG,
                         "a path that the patch changes is too long, is not UTF-8, or leads out "
                         "of the tree");
    if (mode == EXPORT_LINK && (size == 0 || size >= PATH_MAX || memchr(rest->data, '\0', size)))
        return fault_set(fault, -EBADMSG, "a link that the patch writes has no valid target");
    *ret_file = (exported_file_t){mode, line.data, bytes_slice(*rest, 0, size)};
    *rest = bytes_slice(*rest, size, SIZE_MAX);
    return 1;
}
