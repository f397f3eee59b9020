#include "proto/json/write.h"

#include <sodium.h>

#include "base/json_scan.h"
#include "base/text.h"

void json_add_separator(buffer_t *out)
{
    if (!strchr("{[", out->data[out->size - 1]))
        buffer_append(out, ",", 1);
}

void json_add_hex(buffer_t *out, bytes_t bytes)
{
    buffer_append(out, "\"", 1);
    sodium_bin2hex(buffer_reserve(out, 2 * bytes.size + 1), 2 * bytes.size + 1,
                   (const unsigned char *)bytes.data, bytes.size);
    buffer_resize(out, out->size + 2 * bytes.size);
    buffer_append(out, "\"", 1);
}

void json_add_wire(buffer_t *out, wire_t *value)
{
    switch (value ? value->type : MSGPACK_OBJECT_NIL) {
    case MSGPACK_OBJECT_BOOLEAN:
        buffer_format(out, "%s", value->via.boolean ? "true" : "false");
        break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        buffer_format(out, "%" PRId64, wire_as_int(value));
        break;
    case MSGPACK_OBJECT_FLOAT64:
        buffer_format(out, "%.15g", value->via.f64);
        break;
    case MSGPACK_OBJECT_STR:
        text_add_json(out, wire_as_bytes(value));
        break;
    case MSGPACK_OBJECT_BIN:
        json_add_hex(out, wire_as_bytes(value));
        break;
    case MSGPACK_OBJECT_ARRAY:
        buffer_append(out, "[", 1);
        for (size_t i = 0; i < value->via.array.size; i++) {
            json_add_separator(out);
            json_add_wire(out, &value->via.array.ptr[i]);
        }
        buffer_append(out, "]", 1);
        break;
    case MSGPACK_OBJECT_MAP:
        buffer_append(out, "{", 1);
        for (size_t i = 0; i < value->via.map.size; i++) {
            json_add_separator(out);
            json_add_wire(out, &value->via.map.ptr[i].key);
            buffer_append(out, ":", 1);
            json_add_wire(out, &value->via.map.ptr[i].val);
        }
        buffer_append(out, "}", 1);
        break;
    default:
        buffer_format(out, "null");
    }
}

void json_add_key(buffer_t *out, const char *key)
{
    json_add_separator(out);
    buffer_append(out, "\"", 1);
    buffer_add(out, bytes_of(key));
    buffer_append(out, "\":", 2);
}

void json_add_string(buffer_t *out, bytes_t text)
{
    if (text.data)
        text_add_json(out, text);
    else
        json_add_wire(out, NULL);
}

void json_add_text(buffer_t *out, const char *key, bytes_t text)
{
    json_add_key(out, key);
    json_add_string(out, text);
}

void json_add_encoded(buffer_t *out, bytes_t json)
{
    if (!json.data || json_scan_whole(&(json_scan_t){json, JSON_DEPTH_CEILING}, NULL) < 0) {
        json_add_string(out, json);
        return;
    }
    size_t start = out->size;
    buffer_add(out, json);
    for (char *at = out->data + start; (at = strpbrk(at, "\r\n"));)
        /* A raw line break can only be white space, because strings have theirs escaped. */
        *at = ' ';
}

void json_add_value(buffer_t *out, const char *key, bytes_t json)
{
    json_add_key(out, key);
    json_add_encoded(out, json);
}

void json_add_object(buffer_t *out, bytes_t object)
{
    if (object.size <= strlen("{}"))
        return;
    json_add_separator(out);
    buffer_add(out, bytes_slice(object, 1, object.size - strlen("{}")));
}

void json_add_members(buffer_t *out, wire_t *map, const char *const *names)
{
    for (; *names; names++) {
        json_add_key(out, *names);
        json_add_wire(out, wire_get(map, *names));
    }
}
