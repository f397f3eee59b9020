/* The JSON is split up by json_scan.h, which does not re-encode it, so that a run's inputs reach
 * their cell exactly as they were written. Jansson decodes only single strings and numbers. */
#include "proto/json/arguments.h"

#include <sodium.h>

#include "base/json_bytes.h"
#include "base/json_scan.h"
#include "base/name.h"
#include "base/text.h"
#include "base/tree.h"
#include "base/vocabulary.h"

#define FILES_MAX 4096

typedef struct {
    const chunk_store_t *store;
    packer_t *out;
    fault_t *fault;
    /* The reflex's name, as JSON. A suite that comes as one text gets its file name from this. */
    bytes_t name;
} argument_packer_t;

const char *arguments_name(const field_t *field)
{
    if (field->type == FIELD_OF_SECRET || field->type == FIELD_BY_HTTP)
        return NULL;
    return field->type == FIELD_WAIT ? "wait" : field->name;
}

static json_t *decode(bytes_t json)
{
    return json_loadb(json.data, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static int given_put(given_fields_t *self, bytes_t name, bytes_t value, fault_t *fault)
{
    suggestion_t suggestion = {.typed = name};
    CLEANUP(buffer_free) buffer_t known = {0};
    for (size_t i = 0; self->fields[i].name; i++) {
        assert(i < GIVEN_FIELDS_MAX);
        const char *its_name = arguments_name(&self->fields[i]);
        if (!its_name || !bytes_is(name, its_name))
            continue;
        if (self->values[i].data)
            return fault_set(fault, -EINVAL, "%s is given twice", its_name);
        self->values[i] = value;
        return 0;
    }
    if (self->is_lenient)
        return 0;
    for (const field_t *field = self->fields; field->name; field++) {
        if (!arguments_name(field))
            continue;
        suggestion_offer(&suggestion, bytes_of(arguments_name(field)));
        buffer_join(&known, ", ", bytes_of(arguments_name(field)));
    }
    name = text_head(name, NAME_BYTES_MAX);
    if (suggestion.best[0])
        return fault_set(fault, -EINVAL, "there is no field '%.*s'; did you mean '%s'?",
                         BYTES_FORMAT(name), suggestion.best);
    return fault_set(fault, -EINVAL, "there is no field '%.*s'; this takes %s", BYTES_FORMAT(name),
                     known.data ? known.data : "none");
}

int given_put_members(given_fields_t *self, bytes_t json, fault_t *fault)
{
    if (json.data[0] != '{')
        return fault_set(fault, -EINVAL, "must be an object");
    json_scan_t scan = {json, JSON_DEPTH_CEILING};
    for (bytes_t key, value; json_scan_next(&scan, &key, &value);) {
        json_auto_t *name = decode(key);
        if (given_put(self, name ? bytes_of_json(name) : key, value, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

/* Reads bytes that are given as a JSON string or, if they are not UTF-8, as {"base64": ...}. */
static int read_bytes(bytes_t json, buffer_t *out, fault_t *fault)
{
    json_auto_t *value = decode(json);
    bytes_t encoded = bytes_of_json(json_object_get(value, "base64"));
    size_t size;
    if (json_is_string(value)) {
        buffer_set(out, bytes_of_json(value));
        return 0;
    }
    if (!encoded.data)
        return fault_set(fault, -EINVAL, "must be a string%s",
                         json.data[0] == '"' ? " with no lone surrogate" : "");
    if (sodium_base642bin((unsigned char *)buffer_reserve(out, encoded.size), encoded.size,
                          encoded.data, encoded.size, "\r\n", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) < 0)
        return fault_set(fault, -EINVAL, "is not base64");
    buffer_resize(out, size);
    return 0;
}

static int read_document(const argument_packer_t *self, bytes_t json, buffer_t *ret_payload)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    int r = read_bytes(json, &text, self->fault);
    return r < 0 ? r : payload_make(self->store, buffer_bytes(&text), ret_payload, self->fault);
}

static int add_file(const argument_packer_t *self, bytes_t path, bytes_t json, buffer_t *manifest)
{
    CLEANUP(buffer_free) buffer_t payload = {0};
    if (!tree_path_is_safe(path))
        return fault_set(self->fault, -EINVAL, "the path '%.*s' does not stay inside its folder",
                         BYTES_FORMAT(text_head(path, NAME_BYTES_MAX)));
    if (read_document(self, json, &payload) < 0)
        return fault_code(self->fault);
    tree_add(manifest, path, buffer_bytes(&payload));
    return 0;
}

static int read_files(const argument_packer_t *self, const field_t *field, bytes_t json,
                      buffer_t *manifest)
{
    if (field->type == FIELD_SUITE && json.data[0] == '"') {
        json_auto_t *name = decode(self->name);
        CLEANUP(memory_free)
        char *path =
            string_format(SUITE_FOLDER "/%.*s" SUITE_SUFFIX, BYTES_FORMAT(bytes_of_json(name)));
        return add_file(self, bytes_of(path), json, manifest);
    }
    if (json.data[0] != '{')
        return fault_set(self->fault, -EINVAL, "must be %san object of texts by their paths",
                         field->type == FIELD_SUITE ? "a string, or " : "");
    json_scan_t scan = {json, JSON_DEPTH_CEILING};
    size_t count = 0;
    for (bytes_t key, value; json_scan_next(&scan, &key, &value);) {
        json_auto_t *path = decode(key);
        if (++count > FILES_MAX)
            return fault_set(self->fault, -E2BIG, "may have at most %d files", FILES_MAX);
        if (add_file(self, bytes_of_json(path), value, manifest) < 0)
            return fault_code(self->fault);
    }
    if (count == 0)
        buffer_add(manifest, bytes_of("[]"));
    return 0;
}

static int read_hex(bytes_t json, buffer_t *out, fault_t *fault)
{
    size_t size;
    if (json.data[0] != '"' ||
        sodium_hex2bin((unsigned char *)buffer_reserve(out, json.size), json.size, json.data + 1,
                       json.size - 2, NULL, &size, NULL) < 0)
        return fault_set(fault, -EINVAL, "must be a string of hexadecimal digits");
    buffer_resize(out, size);
    return 0;
}

static int read_binary(const argument_packer_t *self, const field_t *field, bytes_t json,
                       buffer_t *out)
{
    CLEANUP(buffer_free) buffer_t manifest = {0};
    switch (field->type) {
    case FIELD_VALUE:
        return payload_make(self->store, json, out, self->fault);
    case FIELD_INLINE_VALUE:
        buffer_set(out, json);
        return 0;
    case FIELD_DOCUMENT:
        return read_document(self, json, out);
    case FIELD_BYTES:
        return read_bytes(json, out, self->fault);
    case FIELD_FILES:
    case FIELD_SUITE:
        return read_files(self, field, json, &manifest) < 0
                   ? fault_code(self->fault)
                   : payload_make(self->store, buffer_bytes(&manifest), out, self->fault);
    default:
        return read_hex(json, out, self->fault);
    }
}

/* Packs a string, a number or a boolean as it is, and leaves its type for fields_check() to
 * judge. Any other JSON becomes an empty map, which that check refuses for each such field. */
static void pack_leaf(packer_t *out, const char *key, bytes_t json)
{
    json_auto_t *value = strchr("{[", json.data[0]) ? NULL : decode(json);
    if (json_is_string(value)) {
        pack_binary(out, key, bytes_of_json(value));
    } else if (json_is_integer(value)) {
        pack_int(out, key, json_integer_value(value));
    } else if (json_is_real(value)) {
        pack_real(out, key, json_real_value(value));
    } else if (json_is_boolean(value)) {
        pack_bool(out, key, json_is_true(value));
    } else {
        pack_map(out, key);
        pack_end(out);
    }
}

static int pack_record(argument_packer_t self, const given_fields_t *given);
static int pack_field(const argument_packer_t *self, const field_t *field, const char *key,
                      bytes_t json);

static int pack_list(const argument_packer_t *self, const field_t *field, bytes_t json)
{
    if (json.data[0] != '[')
        return fault_set(self->fault, -EINVAL, "must be an array");
    json_scan_t scan = {json, JSON_DEPTH_CEILING};
    int64_t count = 0;
    for (bytes_t item; json_scan_next(&scan, NULL, &item); count++) {
        if (count == field->max)
            return fault_set(self->fault, -E2BIG, "may have at most %" PRId64 " items", field->max);
        if (pack_field(self, field->inner, NULL, item) < 0)
            return fault_wrap(self->fault, "item %" PRId64, count);
    }
    return 0;
}

static int pack_field(const argument_packer_t *self, const field_t *field, const char *key,
                      bytes_t json)
{
    int r = 0;
    if (field->type == FIELD_LIST) {
        pack_array(self->out, key);
        r = pack_list(self, field, json);
        pack_end(self->out);
    } else if (field->type == FIELD_RECORD) {
        given_fields_t given = {field->inner};
        pack_map(self->out, key);
        if ((r = given_put_members(&given, json, self->fault)) == 0)
            r = pack_record(*self, &given);
        pack_end(self->out);
    } else if (field_is_payload(field->type) || field->type == FIELD_BINARY ||
               field->type == FIELD_BYTES || field->type == FIELD_INLINE_VALUE) {
        CLEANUP(buffer_free) buffer_t bytes = {0};
        r = read_binary(self, field, json, &bytes);
        pack_binary(self->out, key, buffer_bytes(&bytes));
    } else {
        pack_leaf(self->out, key, json);
    }
    return r;
}

/* Packs the values in the order of the fields. Two requests that differ only in the order of
 * their keys are then the same bytes, as an idempotency key requires. */
static int pack_record(argument_packer_t self, const given_fields_t *given)
{
    for (size_t i = 0; given->fields[i].name; i++) {
        const field_t *field = &given->fields[i];
        bytes_t json = field->type == FIELD_BY_HTTP ? bytes_of("true") : given->values[i];
        if (field->type == FIELD_NAME)
            self.name = json;
        if (json.data && !bytes_is(json, "null") && field->type != FIELD_WAIT &&
            pack_field(&self, field, field->name, json) < 0)
            return fault_wrap(self.fault, "%s", field->name);
    }
    return 0;
}

int given_pack(const given_fields_t *self, const chunk_store_t *store, packer_t *out,
               fault_t *fault)
{
    return pack_record((argument_packer_t){store, out, fault}, self);
}

int given_read_wait(const given_fields_t *self, int64_t *ret_wait_ms, fault_t *fault)
{
    const field_t *field = field_of_type(self->fields, FIELD_WAIT);
    bytes_t json = field ? self->values[field - self->fields] : BYTES_NONE;
    if (!json.data || bytes_is(json, "null")) {
        *ret_wait_ms = -1;
        return 0;
    }
    json_auto_t *value = decode(json);
    double seconds = json_number_value(value);
    if (!json_is_number(value) || seconds < 0 || seconds > ARGUMENTS_WAIT_S_MAX)
        return fault_set(fault, -EINVAL, "wait must be a number of seconds from 0 to %d",
                         ARGUMENTS_WAIT_S_MAX);
    *ret_wait_ms = seconds > 0 ? MAX((int64_t)(seconds * 1000), 1) : 0;
    return 0;
}

int arguments_check(const field_t *fields, const packer_t *packed, buffer_t *encoded,
                    msgpack_unpacked *unpacked, fault_t *fault)
{
    packer_t closed = packer_copy(packed);
    pack_end(&closed);
    *encoded = closed.buffer;
    if (wire_decode(buffer_bytes(encoded), unpacked, NULL, fault) < 0)
        return fault_code(fault);
    return fields_check(fields, &unpacked->data, fault);
}
