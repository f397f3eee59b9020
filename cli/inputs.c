#include "cli/inputs.h"

#include "base/file.h"
#include "base/json_scan.h"
#include "base/payload.h"

#define FILE_BYTES_MAX (2048 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void add(inputs_t *self, bytes_t item)
{
    self->items = memory_grow(self->items, self->count, sizeof(bytes_t));
    self->items[self->count++] = item;
}

static int complain(const json_scan_t *scan, const char *origin, const char *problem,
                    fault_t *fault)
{
    size_t line = 1, column = 1;
    for (size_t i = 0; i < scan->offset; i++) {
        line += scan->text.data[i] == '\n';
        column = scan->text.data[i] == '\n' ? 1 : column + 1;
    }
    return fault_set(fault, -EINVAL, "%s, line %zu, column %zu: %s", origin, line, column, problem);
}

static int scan_item(inputs_t *self, json_scan_t *scan, const char *origin, fault_t *fault)
{
    bytes_t item;
    int r = json_scan_value(scan, &item);
    if (r < 0)
        return complain(
            scan, origin,
            r == -E2BIG ? "nested far past the limit (REFLEX_JSON_DEPTH)" : scan->problem, fault);
    if (item.size > PAYLOAD_VALUE_MAX)
        return complain(scan, origin, "far past the limit on inputs (REFLEX_INPUTS_MB)", fault);
    add(self, item);
    return 0;
}

static int scan_array(inputs_t *self, json_scan_t *scan, const char *path, fault_t *fault)
{
    static const char expected[] = "a .json file must hold one array, with an item for each run; "
                                   "name it .jsonl if it has a run on each line";
    if (!json_scan_take(scan, '['))
        return complain(scan, path, expected, fault);
    for (bool first = true; !json_scan_take(scan, ']'); first = false) {
        if (!first && !json_scan_take(scan, ','))
            return complain(scan, path, "expected ',' or ']'", fault);
        if (scan_item(self, scan, path, fault) < 0)
            return fault_code(fault);
    }
    return json_scan_at_end(scan) ? 0 : complain(scan, path, expected, fault);
}

/* Each line is scanned alone, so that a mistake is reported on the line that has it. */
static int scan_lines(inputs_t *self, json_scan_t *scan, const char *path, fault_t *fault)
{
    bytes_t rest = scan->text;
    for (bytes_t line; bytes_split(&rest, '\n', &line);) {
        scan->offset = line.data - scan->text.data;
        scan->text.size = scan->offset + line.size;
        if (json_scan_at_end(scan))
            continue;
        int r = scan_item(self, scan, path, fault);
        if (r == 0 && !json_scan_at_end(scan))
            r = complain(scan, path, "more text after the value", fault);
        if (r < 0)
            return fault_set(fault, r,
                             "%s (each line must be one whole JSON value; for one array of runs, "
                             "name the file .json or pass it through `jq -c '.[]'`)",
                             fault->message);
    }
    return 0;
}

int inputs_read_file(const char *path, size_t size_max, buffer_t *out, fault_t *fault)
{
    buffer_set(out, bytes_of(""));
    int r = string_is(path, "-") ? fd_read_all(STDIN_FILENO, size_max, out)
                                 : file_read(AT_FDCWD, path, size_max, out, fault);
    return r < 0 ? fault_set(fault, r, "cannot read %s: %s", path, strerror(-r)) : 0;
}

static int load_file(inputs_t *self, const char *path, fault_t *fault)
{
    int r = inputs_read_file(path, FILE_BYTES_MAX, &self->text, fault);
    if (r < 0)
        return r;
    bytes_t text = buffer_bytes(&self->text);
    if (bytes_is(bytes_slice(text, 0, strlen(BYTE_ORDER_MARK)), BYTE_ORDER_MARK))
        text = bytes_slice(text, strlen(BYTE_ORDER_MARK), SIZE_MAX);
    if (memchr(text.data, '\0', text.size))
        return fault_set(fault, -EINVAL, "%s has NUL bytes in it; save it as UTF-8, not UTF-16",
                         path);

    json_scan_t scan = {text, JSON_DEPTH_CEILING};
    const char *extension = strrchr(path, '.');
    r = extension && strcasecmp(extension, ".json") == 0 ? scan_array(self, &scan, path, fault)
                                                         : scan_lines(self, &scan, path, fault);
    if (r == 0 && self->count == 0)
        return fault_set(fault, -EINVAL, "%s has no inputs in it, so there is nothing to run",
                         path);
    return r;
}

int inputs_load(inputs_t *self, const char *json, const char *path, fault_t *fault)
{
    if (json && path)
        return fault_set(fault, -EINVAL, "give --input or --inputs, not both");
    if (path)
        return load_file(self, path, fault);
    if (!json) {
        add(self, BYTES_NONE);
        return 0;
    }
    if (!strchr("{[\"", json[0]) && strchr(json, '.') && access(json, F_OK) == 0)
        return fault_set(fault, -EINVAL, "--input takes JSON itself; for the file %s, use --inputs",
                         json);
    buffer_set(&self->text, bytes_of(json));
    json_scan_t scan = {buffer_bytes(&self->text), JSON_DEPTH_CEILING};
    int r = scan_item(self, &scan, "--input is not JSON", fault);
    if (r == 0 && !json_scan_at_end(&scan))
        r = complain(&scan, "--input is not JSON", "more text after the value", fault);
    return r;
}

void inputs_free(inputs_t *self)
{
    buffer_free(&self->text);
    free(self->items);
}
