#include "rules/patch/task/definition.h"

#include "base/json_bytes.h"
#include "base/json_scan.h"
#include "base/name.h"
#include "base/text.h"

#define ROWS_MAX 20000
/* pytest's progress has found its way into some of SWE-bench's lists. */
#define NOT_A_TEST "[100%]"

int task_read_names(const json_t *given, json_t **ret_names, fault_t *fault)
{
    json_auto_t *names = json_array();
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(given); i++) {
        bytes_t name = text_trim(bytes_of_json(json_array_get(given, i)));
        if (name.size == 0 || !text_is_clean(name))
            return fault_set(fault, -EINVAL,
                             "item %zu is not a test's name, such as tests/test_cart.py::test_add",
                             i + 1);
        if (!bytes_is(name, NOT_A_TEST) && !json_object_getn(seen, name.data, name.size))
            json_array_append_new(names, json_stringn(name.data, name.size));
        json_object_setn(seen, name.data, name.size, json_true());
    }
    *ret_names = json_incref(names);
    return 0;
}

static bool is_utf16(bytes_t text)
{
    bytes_t mark = bytes_slice(text, 0, 2);
    return bytes_is(mark, "\xff\xfe") || bytes_is(mark, "\xfe\xff");
}

int task_check_diff(bytes_t diff, fault_t *fault)
{
    for (bytes_t rest = text_without_bom(diff), line; bytes_split(&rest, '\n', &line);)
        if (is_utf16(diff) || bytes_is(bytes_slice(line, 0, 4), "+++ ") ||
            bytes_is(bytes_slice(line, 0, 11), "diff --git "))
            return 0;
    return fault_set(fault, -EINVAL, "it %s; give the output of `git diff` or `diff -u`",
                     text_trim(diff).size > 0 ? "is not a patch" : "is empty");
}

/* Only the fields that are wanted are decoded, so nothing in an issue's text can spoil a row. The
 * data sets that follow SWE-bench differ in the letter case of the names. Returns NULL for a field
 * that is missing or null. */
static json_t *member(bytes_t row, const char *name)
{
    json_scan_t scan = {row, JSON_DEPTH_CEILING};
    for (bytes_t key, value; json_scan_next(&scan, &key, &value);)
        if (key.size == strlen(name) + 2 && strncasecmp(key.data + 1, name, key.size - 2) == 0 &&
            !bytes_is(value, "null")) {
            json_t *decoded =
                json_loadb(value.data, value.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
            return decoded ? decoded : json_false();
        }
    return NULL;
}

/* The list may be written as JSON inside a string, as the original data set has it. */
static int read_list(bytes_t row, const char *field, json_t **ret_names, fault_t *fault)
{
    json_auto_t *given = member(row, field);
    bytes_t inner = text_trim(bytes_of_json(given));
    json_auto_t *list = !given || (json_is_string(given) && inner.size == 0) ? json_array()
                        : json_is_string(given) ? json_loadb(inner.data, inner.size, 0, NULL)
                                                : json_incref(given);
    if (!json_is_array(list))
        return fault_set(fault, -EINVAL,
                         "%s must be an array of names, or a string with such an array as JSON",
                         field);
    return task_read_names(list, ret_names, fault) < 0 ? fault_wrap(fault, "%s", field) : 0;
}

typedef struct {
    swe_bench_visit_t *visit;
    void *context;
    json_t *seen; /* Its keys are the names of the earlier rows. */
} reader_t;

static int read_row(const reader_t *self, bytes_t line, fault_t *fault)
{
    json_scan_t scan = {line, JSON_DEPTH_CEILING};
    bytes_t row;
    if (json_scan_whole(&scan, &row) < 0 || row.data[0] != '{')
        return fault_set(fault, -EINVAL,
                         "%s; each line must be one JSON object, as `jq -c '.[]'` makes them of an "
                         "array",
                         scan.problem ? scan.problem : "it is not an object");
    json_auto_t *name = member(row, "instance_id");
    json_auto_t *diff = member(row, "test_patch");
    json_auto_t *must_pass = NULL;
    json_auto_t *keep_passing = NULL;
    if (!json_is_string(name) || !json_is_string(diff))
        return fault_set(fault, -EINVAL, "it needs the field %s, as a string",
                         json_is_string(name) ? "test_patch" : "instance_id");
    if (name_check(bytes_of_json(name), "task", fault) < 0 ||
        read_list(row, "FAIL_TO_PASS", &must_pass, fault) < 0 ||
        read_list(row, "PASS_TO_PASS", &keep_passing, fault) < 0)
        return fault_code(fault);
    if (task_check_diff(bytes_of_json(diff), fault) < 0)
        return fault_wrap(fault, "test_patch");
    if (json_object_get(self->seen, json_string_value(name)))
        return fault_set(fault, -EINVAL, "an earlier line has the instance_id '%s' too",
                         json_string_value(name));
    if (json_object_size(self->seen) == ROWS_MAX)
        return fault_set(fault, -E2BIG, "a file may have at most %d tasks; split it", ROWS_MAX);
    json_object_set(self->seen, json_string_value(name), json_true());
    self->visit(self->context, &(swe_bench_row_t){bytes_of_json(name), bytes_of_json(diff),
                                                  must_pass, keep_passing});
    return 0;
}

int task_read_swe_bench(bytes_t text, swe_bench_visit_t *visit, void *context, fault_t *fault)
{
    if (is_utf16(text))
        return fault_set(fault, -EINVAL, "the file is in UTF-16; save it as UTF-8");
    json_auto_t *seen = json_object();
    reader_t reader = {visit, context, seen};
    size_t number = 1;
    for (bytes_t line; bytes_split(&text, '\n', &line); number++) {
        line = text_trim(text_without_bom(line));
        if (line.size > 0 && read_row(&reader, line, fault) < 0)
            return fault_wrap(fault, "line %zu", number);
    }
    if (json_object_size(seen) == 0)
        return fault_set(fault, -EINVAL, "the file has no task in it; give one on each line");
    return 0;
}
