#include "base/json_compare.h"

#include <czmq.h>
#include <math.h>

#include "base/json_scan.h"
#include "base/text.h"

#define SHOWN_BYTES 120
#define TOLERANCE 1e-12

static char *compare(buffer_t *path, bytes_t expected, bytes_t actual);

static void add_shown(buffer_t *out, bytes_t value)
{
    bytes_t head = text_head(value, SHOWN_BYTES);
    buffer_format(out, "%.*s%s", BYTES_FORMAT(head), head.size < value.size ? "…" : "");
}

static char *describe(const buffer_t *path, bytes_t expected, bytes_t actual)
{
    buffer_t out = {0};
    buffer_format(&out, "%s is ", path->data);
    add_shown(&out, actual.data ? actual : bytes_of("missing"));
    buffer_format(&out, !expected.data ? ", and should not be there"
                        : actual.data  ? ", not "
                                       : ", and should be ");
    add_shown(&out, expected);
    return out.data;
}

/* Compares the values one level down, with `step`, a key or an index, added to the path. */
static char *compare_at(buffer_t *path, bytes_t step, bytes_t expected, bytes_t actual)
{
    size_t size = path->size;
    buffer_format(path, "[");
    add_shown(path, step);
    buffer_format(path, "]");
    char *difference = compare(path, expected, actual);
    buffer_resize(path, size);
    return difference;
}

static char *compare_arrays(buffer_t *path, bytes_t expected, bytes_t actual)
{
    json_scan_t left = {expected, JSON_DEPTH_CEILING}, right = {actual, JSON_DEPTH_CEILING};
    char *difference = NULL;
    for (int64_t index = 0; !difference; index++) {
        bytes_t wanted = BYTES_NONE, got = BYTES_NONE;
        json_scan_next(&left, NULL, &wanted);
        json_scan_next(&right, NULL, &got);
        if (!wanted.data && !got.data)
            break;
        difference = compare_at(path, bytes_of(digits_of(index).text), wanted, got);
    }
    return difference;
}

/* Returns a table from each key, as it is written, to the bytes_t of its value. */
static zhashx_t *members_of(bytes_t object)
{
    zhashx_t *members = zhashx_new();
    zhashx_set_destructor(members, (zhashx_destructor_fn *)memory_free);
    json_scan_t scan = {object, JSON_DEPTH_CEILING};
    for (bytes_t key, value; json_scan_next(&scan, &key, &value);) {
        CLEANUP(memory_free) char *name = bytes_string(key);
        zhashx_update(members, name, memcpy(memory_new(1, sizeof(value)), &value, sizeof(value)));
    }
    return members;
}

static bytes_t member(zhashx_t *members, bytes_t key)
{
    CLEANUP(memory_free) char *name = bytes_string(key);
    const bytes_t *value = zhashx_lookup(members, name);
    return value ? *value : BYTES_NONE;
}

static char *compare_objects(buffer_t *path, bytes_t expected, bytes_t actual)
{
    CLEANUP(zhashx_destroy) zhashx_t *wanted = members_of(expected);
    CLEANUP(zhashx_destroy) zhashx_t *got = members_of(actual);
    json_scan_t left = {expected, JSON_DEPTH_CEILING}, right = {actual, JSON_DEPTH_CEILING};
    char *difference = NULL;
    bytes_t key, value;
    while (!difference && json_scan_next(&left, &key, &value))
        difference = compare_at(path, key, member(wanted, key), member(got, key));
    while (!difference && json_scan_next(&right, &key, &value))
        if (!member(wanted, key).data)
            difference = compare_at(path, key, BYTES_NONE, value);
    return difference;
}

/* Whether two numbers that are written differently are equal within TOLERANCE. Two integers never
 * are. */
static bool are_close(bytes_t expected, bytes_t actual)
{
    CLEANUP(memory_free) char *left = bytes_string(expected);
    CLEANUP(memory_free) char *right = bytes_string(actual);
    if (!strpbrk(left, ".eE") && !strpbrk(right, ".eE"))
        return false;
    double a = strtod(left, NULL), b = strtod(right, NULL);
    return isfinite(a) && isfinite(b) && fabs(a - b) <= TOLERANCE * MAX(fabs(a), fabs(b));
}

static bool is_number(bytes_t value)
{
    return value.data[0] == '-' || isdigit((unsigned char)value.data[0]);
}

static char *compare(buffer_t *path, bytes_t expected, bytes_t actual)
{
    if (!expected.data || !actual.data || expected.size == 0 || actual.size == 0)
        return describe(path, expected, actual);
    if (bytes_equal(expected, actual) ||
        (is_number(expected) && is_number(actual) && are_close(expected, actual)))
        return NULL;
    if (expected.data[0] == '[' && actual.data[0] == '[')
        return compare_arrays(path, expected, actual);
    if (expected.data[0] == '{' && actual.data[0] == '{')
        return compare_objects(path, expected, actual);
    return describe(path, expected, actual);
}

char *json_difference(bytes_t expected, bytes_t actual)
{
    CLEANUP(buffer_free) buffer_t path = {0};
    buffer_format(&path, "output");
    return compare(&path, expected, actual);
}
