#include "proto/operations.h"

#include <math.h>

#include "base/labels.h"
#include "base/payload.h"
#include "base/settings.h"
#include "base/text.h"
#include "proto/bounds.h"
#include "proto/credential.h"

/* clang-format off */
#define REQUIRED true
#define OPTIONAL false
#define COUNT_MAX ((int64_t)1 << 40)
#define FIELDS(...) (const field_t[]){__VA_ARGS__, {0}}
#define ITEM(type, max) &(const field_t){"", type, max, REQUIRED}
#define RECORD(...) &(const field_t){"", FIELD_RECORD, 0, REQUIRED, FIELDS(__VA_ARGS__)}
#define NO_FIELDS {0}
#define VERSION_FIELDS {"name", FIELD_NAME, 0, REQUIRED}, {"version", FIELD_TEXT, NAME_BYTES_MAX}
#define ACT_FIELDS VERSION_FIELDS, {"source_hash", FIELD_BINARY, PAYLOAD_HASH_BYTES}
#define ID {"id", FIELD_NUMBER, INT64_MAX, REQUIRED}
#define AFTER_ID {"after", FIELD_NUMBER, INT64_MAX}
#define REASON {"reason", FIELD_TEXT, REASON_BYTES_MAX}
#define CLASS {"class", FIELD_TEXT, NAME_BYTES_MAX}
#define ANY_NAME {"name", FIELD_TEXT, NAME_BYTES_MAX, REQUIRED}
#define ENVIRONMENT_FIELDS {"env", FIELD_TEXT, NAME_BYTES_MAX}, {"env_files", FIELD_PAYLOAD}
#define BOT {"bot", FIELD_BOT, 0, REQUIRED}
#define WORDS(name, required) \
    {name, FIELD_LIST, WORDS_MAX, required, ITEM(FIELD_TEXT, WORD_BYTES_MAX)}
#define LABELS {"labels", FIELD_LIST, LABELS_MAX, OPTIONAL, ITEM(FIELD_TEXT, NAME_BYTES_MAX)}
#define TREE {"tree", FIELD_PAYLOAD, 0, REQUIRED}
#define SUITE_LIMITS {"timeout_ms", FIELD_NUMBER, COUNT_MAX}, {"memory_mb", FIELD_NUMBER, COUNT_MAX}
#define LEASE_FIELDS \
    {"job", FIELD_NUMBER, INT64_MAX, REQUIRED}, {"attempt", FIELD_NUMBER, INT32_MAX, REQUIRED}

const operation_t operations[OP_COUNT] = {
#define OPERATION(identifier, name, role, flags, ...) {name, role, flags, FIELDS(__VA_ARGS__)},
#include "proto/operations.def"
#undef OPERATION
};
/* clang-format on */

int operation_find(bytes_t name, op_t *ret_op, fault_t *fault)
{
    for (op_t op = 0; op < OP_COUNT; op++) {
        if (bytes_is(name, operations[op].name)) {
            *ret_op = op;
            return 0;
        }
    }
    return fault_set(fault, -EINVAL, "there is no operation '%.*s'",
                     BYTES_FORMAT(bytes_slice(name, 0, NAME_BYTES_MAX)));
}

bool operation_has_field(op_t op, const char *name)
{
    for (const field_t *field = operations[op].fields; field->name; field++)
        if (string_is(field->name, name))
            return true;
    return false;
}

static int check_value(const field_t *field, wire_t *value, fault_t *fault);

static int check_record(const field_t *fields, wire_t *map, fault_t *fault)
{
    if (map && map->type != MSGPACK_OBJECT_MAP)
        return fault_set(fault, -EINVAL, "must be a map");
    for (const field_t *field = fields; field->name; field++) {
        wire_t *value = wire_get(map, field->name);
        if (!value && field->required)
            return fault_set(fault, -EINVAL, "%s is missing", field->name);
        if (value && check_value(field, value, fault) < 0)
            return fault_wrap(fault, "%s", field->name);
    }
    return 0;
}

static int check_list(const field_t *field, wire_t *list, fault_t *fault)
{
    if (list->type != MSGPACK_OBJECT_ARRAY)
        return fault_set(fault, -EINVAL, "must be an array");
    if (list->via.array.size > field->max)
        return fault_set(fault, -E2BIG, "may have at most %" PRId64 " items", field->max);
    for (size_t i = 0; i < list->via.array.size; i++)
        if (check_value(field->inner, &list->via.array.ptr[i], fault) < 0)
            return fault_wrap(fault, "item %zu", i);
    return 0;
}

static int check_bytes(const field_t *field, bytes_t bytes, fault_t *fault)
{
    if (!bytes.data)
        return fault_set(fault, -EINVAL, "must be a string or binary");
    switch (field->type) {
    case FIELD_NAME:
        return name_check(bytes, "reflex", fault);
    case FIELD_BOT:
        return name_check(bytes, "bot", fault);
    case FIELD_OUTCOME:
        return outcome_parse(bytes) ? 0 : fault_set(fault, -EINVAL, "is not an outcome");
    case FIELD_PAYLOAD:
        if (payload_is_valid(bytes) && payload_size(bytes) <= PAYLOAD_VALUE_MAX)
            return 0;
        return fault_set(fault, -E2BIG,
                         "must be at most %" PRId64 " bytes, or a reference to a blob of at most "
                         "%" PRId64 " MiB",
                         PAYLOAD_INLINE_MAX, PAYLOAD_VALUE_MAX / MIB);
    default:
        if ((int64_t)bytes.size > field->max)
            return fault_set(fault, -E2BIG, "may be at most %" PRId64 " bytes", field->max);
        if (field->type == FIELD_TEXT && !text_is_clean(bytes))
            return fault_set(fault, -EINVAL, "must be UTF-8 without NUL");
        return 0;
    }
}

static bool is_number(wire_t *value)
{
    return value->type == MSGPACK_OBJECT_FLOAT64 || value->type == MSGPACK_OBJECT_FLOAT32 ||
           value->type == MSGPACK_OBJECT_POSITIVE_INTEGER ||
           value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
}

static int check_value(const field_t *field, wire_t *value, fault_t *fault)
{
    switch (field->type) {
    case FIELD_RECORD:
        return check_record(field->inner, value, fault);
    case FIELD_LIST:
        return check_list(field, value, fault);
    case FIELD_FLAG:
        if (value->type == MSGPACK_OBJECT_BOOLEAN)
            return 0;
        return fault_set(fault, -EINVAL, "must be true or false");
    case FIELD_STREAM:
        if (wire_as_int(value) == STREAM_STDOUT || wire_as_int(value) == STREAM_STDERR)
            return 0;
        return fault_set(fault, -EINVAL, "must be 1 (stdout) or 2 (stderr)");
    case FIELD_REAL:
        if (is_number(value) && fabs(wire_as_real(value)) <= REAL_MAX)
            return 0;
        return fault_set(fault, -EINVAL, "must be %s", settings_any_real.words);
    case FIELD_NUMBER:
        if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER &&
            value->via.u64 <= (uint64_t)field->max)
            return 0;
        return fault_set(fault, -EINVAL, "must be a whole number from 0 to %" PRId64, field->max);
    default:
        return check_bytes(field, wire_as_bytes(value), fault);
    }
}

int operation_check(op_t op, wire_t *arguments, fault_t *fault)
{
    if (check_record(operations[op].fields, arguments, fault) < 0)
        return fault_wrap(fault, "%s", operations[op].name);
    return 0;
}
