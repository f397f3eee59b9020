#include "cli/inputs.h"

#include "base/file.h"
#include "base/json_scan.h"
#include "base/payload.h"
#include "base/text.h"

/* A scan that stops this near the end of its text may have met a word or a character that was cut.
 */
#define CUT_BYTES_MAX 8
#define SCAN_BYTES_MIN (4 * KIB)
#define SCAN_BYTES_MAX (PAYLOAD_VALUE_MAX + SCAN_BYTES_MIN)
#define TOO_LARGE "far past the limit on inputs (REFLEX_INPUTS_MB)"

/* The result of one step of a scan. After a mistake, the scan holds the problem and its offset. */
typedef enum {
    STEP_INPUT,
    STEP_BLANK,
    STEP_END,
    STEP_MISTAKE,
} step_t;

typedef struct {
    size_t line, column;
} position_t;

static step_t mistake(json_scan_t *scan, const char *problem)
{
    scan->problem = problem;
    return STEP_MISTAKE;
}

static step_t scan_input(json_scan_t *scan, bytes_t *ret_input)
{
    int r = json_scan_value(scan, ret_input);
    if (r == -E2BIG)
        return mistake(scan, "nested far past the limit (REFLEX_JSON_DEPTH)");
    if (r == 0 && ret_input->size > PAYLOAD_VALUE_MAX)
        return mistake(scan, TOO_LARGE);
    return r < 0 ? STEP_MISTAKE : STEP_INPUT;
}

static step_t scan_alone(json_scan_t *scan, bytes_t *ret_input)
{
    step_t step = scan_input(scan, ret_input);
    return step == STEP_INPUT && !json_scan_at_end(scan)
               ? mistake(scan, "more text after the value")
               : step;
}

static step_t scan_array_item(json_scan_t *scan, bool is_first, bytes_t *ret_input)
{
    static const char expected[] = "a .json file must hold one array, with an item for each run; "
                                   "name it .jsonl if it has a run on each line";
    if (is_first && !json_scan_take(scan, '['))
        return mistake(scan, expected);
    if (json_scan_take(scan, ']'))
        return json_scan_at_end(scan) ? STEP_END : mistake(scan, expected);
    if (!is_first && !json_scan_take(scan, ','))
        return mistake(scan, "expected ',' or ']'");
    return scan_input(scan, ret_input);
}

/* Each line is scanned alone, so that a mistake is reported on the line that has it. */
static step_t scan_line(json_scan_t *scan, bytes_t *ret_input)
{
    bytes_t rest = scan->text;
    if (!bytes_split(&rest, '\n', &scan->text))
        return STEP_END;
    step_t step = json_scan_at_end(scan) ? STEP_BLANK : scan_alone(scan, ret_input);
    scan->offset += step != STEP_MISTAKE; /* the line break */
    return step;
}

static void advance(position_t *position, bytes_t text)
{
    for (size_t i = 0; i < text.size; i++) {
        position->line += text.data[i] == '\n';
        position->column = text.data[i] == '\n' ? 1 : position->column + 1;
    }
}

static int report_mistake(const char *origin, position_t position, const char *problem,
                          const char *hint, fault_t *fault)
{
    return fault_set(fault, -EINVAL, "%s, line %zu, column %zu: %s%s", origin, position.line,
                     position.column, problem, hint);
}

/* Reports the mistake of a scan that began at the current place. It reads the file again from its
 * start, to count the lines. */
static int report_file_mistake(const inputs_t *self, const json_scan_t *scan, fault_t *fault)
{
    if (memchr(scan->text.data, '\0', scan->text.size))
        return fault_set(fault, -EINVAL, "%s has NUL bytes in it; save it as UTF-8, not UTF-16",
                         self->path);
    position_t position = {1, 1};
    int64_t at = self->text_offset, end = self->place.offset + (int64_t)scan->offset;
    for (bytes_t text = {"", 1}; at < end && text.size > 0; at += (int64_t)text.size) {
        if (window_read(self->file, at, 1, &text, fault) < 0)
            return fault_code(fault);
        advance(&position, bytes_slice(text, 0, end - at));
    }
    return report_mistake(self->path, position, scan->problem,
                          self->is_array
                              ? ""
                              : " (each line must be one whole JSON value; for one array of "
                                "runs, name the file .json or pass it through `jq -c '.[]'`)",
                          fault);
}

/* Takes one step from the current place. While the step runs into the end of the text that is in
 * memory, it tries again with twice as much. */
static int take_step(inputs_t *self, bytes_t *ret_input, fault_t *fault)
{
    for (size_t wanted = SCAN_BYTES_MIN;;) {
        bytes_t text;
        if (window_read(self->file, self->place.offset, wanted, &text, fault) < 0)
            return fault_code(fault);
        json_scan_t scan = {text, JSON_DEPTH_CEILING};
        step_t step = self->is_array ? scan_array_item(&scan, self->place.index == 0, ret_input)
                                     : scan_line(&scan, ret_input);
        bool may_be_cut = text.size >= wanted && scan.offset + CUT_BYTES_MAX >= text.size;
        if (may_be_cut && text.size < SCAN_BYTES_MAX) {
            wanted = MIN(2 * text.size, SCAN_BYTES_MAX);
            continue;
        }
        if (may_be_cut)
            step = mistake(&scan, TOO_LARGE);
        if (step == STEP_MISTAKE)
            return report_file_mistake(self, &scan, fault);
        self->place.offset += (int64_t)MIN(scan.offset, text.size);
        self->place.index += step == STEP_INPUT;
        return (int)step;
    }
}

/* Returns 1 with the next input, or 0 at the end of the file. */
static int read_input(inputs_t *self, bytes_t *ret_input, fault_t *fault)
{
    int step;
    do
        step = take_step(self, ret_input, fault);
    while (step == STEP_BLANK);
    return step < 0 ? step : step == STEP_INPUT;
}

static int load_file(inputs_t *self, const char *path, fault_t *fault)
{
    const char *extension = strrchr(path, '.');
    *self = (inputs_t){.path = path, .is_array = extension && strcasecmp(extension, ".json") == 0};
    bytes_t text;
    if (window_open(path, &self->file, fault) < 0 ||
        window_read(self->file, 0, TEXT_BOM_BYTES, &text, fault) < 0)
        return fault_code(fault);
    self->place.offset = self->text_offset = (int64_t)(text.size - text_without_bom(text).size);

    int r;
    while ((r = read_input(self, &text, fault)) > 0)
        self->count++;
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
    self->count = 1;
    if (!json)
        return 0;
    const char *file = json + (json[0] == '@'); /* That is how curl names a file. */
    if (!strchr("{[\"", json[0]) && strchr(file, '.') && access(file, F_OK) == 0)
        return fault_set(fault, -EINVAL, "--input takes JSON itself; for the file %s, use --inputs",
                         file);
    json_scan_t scan = {text_without_bom(bytes_of(json)), JSON_DEPTH_CEILING};
    if (scan_alone(&scan, &self->only) == STEP_INPUT)
        return 0;
    position_t position = {1, 1};
    advance(&position, bytes_slice(scan.text, 0, scan.offset));
    return report_mistake("--input is not JSON", position, scan.problem, "", fault);
}

void inputs_free(inputs_t *self)
{
    window_destroy(&self->file);
}

int inputs_next(inputs_t *self, bytes_t *ret_input, fault_t *fault)
{
    if (!self->file) {
        *ret_input = self->only;
        return 0;
    }
    if (self->place.index == self->count)
        self->place = (inputs_place_t){0, self->text_offset};
    int r = read_input(self, ret_input, fault);
    if (r == 0 || r == -EINVAL)
        return fault_set(fault, -EINVAL, "%s has changed since its inputs were checked",
                         self->path);
    return MIN(r, 0);
}

int inputs_read_file(const char *path, size_t size_max, buffer_t *out, fault_t *fault)
{
    buffer_set(out, bytes_of(""));
    int r = string_is(path, "-") ? fd_read_all(STDIN_FILENO, size_max, out)
                                 : file_read(AT_FDCWD, path, size_max, out, fault);
    return r < 0 ? fault_set(fault, r, "cannot read %s: %s", path, strerror(-r)) : 0;
}
