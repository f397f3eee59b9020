#include "proto/field.h"

#include <math.h>
#include <uuid/uuid.h>

#include "base/name.h"
#include "base/payload.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/vocabulary.h"

const field_t *field_of_type(const field_t *fields, field_type_t type)
{
    while (fields->name && fields->type != type)
        fields++;
    return fields->name ? fields : NULL;
}

const field_t *field_named(const field_t *fields, bytes_t name)
{
    while (fields->name && !bytes_is(name, fields->name))
        fields++;
    return fields->name ? fields : NULL;
}

static int check_value(const field_t *field, wire_t *value, fault_t *fault);

int fields_check(const field_t *fields, wire_t *map, fault_t *fault)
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

static bool is_uuid(bytes_t text)
{
    uuid_t unused;
    return uuid_parse_range(text.data, text.data + text.size, unused) == 0;
}

static int check_bytes(const field_t *field, bytes_t bytes, fault_t *fault)
{
    if (!bytes.data)
        return fault_set(fault, -EINVAL, "must be a string or binary");
    switch (field_is_payload(field->type) ? FIELD_PAYLOAD : field->type) {
    case FIELD_NAME:
        return name_check(bytes, "reflex", fault);
    case FIELD_BOT:
        return name_check(bytes, "bot", fault);
    case FIELD_SERVICE:
        return name_check(bytes, "service", fault);
    case FIELD_UUID:
        return is_uuid(bytes) ? 0 : fault_set(fault, -EINVAL, "must be a UUID");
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
        return fields_check(field->inner, value, fault);
    case FIELD_LIST:
        return check_list(field, value, fault);
    case FIELD_FLAG:
    case FIELD_BY_HTTP:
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
    case FIELD_WAIT:
        if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER &&
            value->via.u64 <= (uint64_t)field->max)
            return 0;
        return fault_set(fault, -EINVAL, "must be a whole number from 0 to %" PRId64, field->max);
    default:
        return check_bytes(field, wire_as_bytes(value), fault);
    }
}
