#include "proto/json/reply.h"

#include <sodium.h>

#include "base/text.h"
#include "base/tree.h"
#include "proto/json/write.h"
#include "proto/run.h"

typedef struct {
    client_t *client; /* fetches a run's logs */
    const chunk_store_t *store;
    buffer_t *out;
    fault_t *fault;
} writer_t;

static int add_value(const writer_t *self, const field_t *field, wire_t *value);

/* Passes a payload's value to `add`. JSON that the fleet itself has encoded arrives inline at any
 * length, so it may be longer than a valid payload and must not go through payload_read(). */
static int add_payload(const writer_t *self, wire_t *value, void (*add)(buffer_t *, bytes_t))
{
    CLEANUP(buffer_free) buffer_t fetched = {0};
    bytes_t bytes = wire_as_bytes(value);
    if (payload_is_reference(bytes) && payload_read(self->store, bytes, &fetched, self->fault) < 0)
        return fault_code(self->fault);
    add(self->out, fetched.data ? buffer_bytes(&fetched) : bytes);
    return 0;
}

/* A file that is not text is written as a request would give it. */
static void add_content(buffer_t *out, bytes_t content)
{
    if (text_is_clean(content)) {
        json_add_string(out, content);
        return;
    }
    size_t size = sodium_base64_encoded_len(content.size, sodium_base64_VARIANT_ORIGINAL);
    CLEANUP(memory_free) char *encoded = memory_new(size, 1);
    sodium_bin2base64(encoded, size, (const unsigned char *)content.data, content.size,
                      sodium_base64_VARIANT_ORIGINAL);
    buffer_format(out, "{\"base64\":\"%s\"}", encoded);
}

static int add_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    const writer_t *self = context;
    CLEANUP(buffer_free) buffer_t text = {0};
    if (self->out->size + payload_size(payload) > REPLY_BYTES_FULL)
        buffer_format(&text, "[%" PRId64 " bytes, left out]", payload_size(payload));
    else if (payload_read(self->store, payload, &text, fault) < 0)
        return fault_code(fault);
    json_add_separator(self->out);
    json_add_string(self->out, bytes_of(path));
    buffer_format(self->out, ":");
    add_content(self->out, buffer_bytes(&text));
    return 0;
}

static int add_files(const writer_t *self, wire_t *value)
{
    CLEANUP(buffer_free) buffer_t manifest = {0};
    buffer_format(self->out, "{");
    if (payload_read(self->store, wire_as_bytes(value), &manifest, self->fault) < 0 ||
        tree_each(buffer_bytes(&manifest), add_file, (void *)self, self->fault) < 0)
        return fault_code(self->fault);
    buffer_format(self->out, "}");
    return 0;
}

static int add_run(const writer_t *self, wire_t *value)
{
    CLEANUP(run_free) run_t run = {value};
    if (run_complete(&run, self->client, self->fault) < 0)
        return fault_code(self->fault);
    run_add_json(&run, self->out);
    buffer_format(self->out, "}");
    return 0;
}

static int add_list(const writer_t *self, const field_t *field, wire_t *map)
{
    wire_t *last = NULL;
    bool more = wire_bool(map, "more");
    buffer_format(self->out, "[");
    WIRE_EACH (item, map, field->name) {
        if (last && self->out->size > REPLY_BYTES_FULL) {
            more = true;
            break;
        }
        json_add_separator(self->out);
        if (add_value(self, field->inner, last = item) < 0)
            return fault_code(self->fault);
    }
    buffer_format(self->out, "]");
    if (field->type != FIELD_PAGE)
        return 0;
    /* The cursor is always a string, because a worker's id has more digits than a JavaScript number
     * keeps. */
    wire_t *cursor = more ? wire_get(last, field->inner->inner->name) : NULL;
    CLEANUP(memory_free) char *digits = string_format("%" PRId64, wire_as_int(cursor));
    json_add_text(self->out, "next",
                  wire_as_int(cursor) ? bytes_of(digits) : wire_as_bytes(cursor));
    return 0;
}

static int add_member(const writer_t *self, const field_t *field, wire_t *map)
{
    if (field->type == FIELD_SECRET)
        return 0;
    if (field->type == FIELD_SPREAD)
        return add_payload(self, wire_get(map, field->name), json_add_object);
    json_add_key(self->out, field->name);
    return field->type == FIELD_LIST || field->type == FIELD_PAGE
               ? add_list(self, field, map)
               : add_value(self, field, wire_get(map, field->name));
}

static int add_members(const writer_t *self, const field_t *fields, wire_t *map)
{
    buffer_format(self->out, "{");
    for (const field_t *field = fields; field->name; field++)
        if (add_member(self, field, map) < 0)
            return fault_code(self->fault);
    return 0;
}

static int add_value(const writer_t *self, const field_t *field, wire_t *value)
{
    int r = 0;
    if (field->type == FIELD_RUN) {
        r = add_run(self, value);
    } else if (field->type == FIELD_FILES) {
        r = add_files(self, value);
    } else if (field->type == FIELD_DOCUMENT) {
        r = add_payload(self, value, json_add_string);
    } else if (field->type == FIELD_VALUE) {
        r = add_payload(self, value, json_add_encoded);
    } else if (field->type == FIELD_BYTES || field->type == FIELD_TEXT) {
        json_add_string(self->out, wire_as_bytes(value));
    } else if (field->type == FIELD_STREAM) {
        json_add_string(self->out, bytes_of(stream_name(wire_as_int(value))));
    } else if (field->type == FIELD_RECORD && field->inner && value) {
        r = add_members(self, field->inner, value);
        buffer_format(self->out, "}");
    } else {
        json_add_wire(self->out, value);
    }
    return r;
}

int reply_add_json(const field_t *fields, wire_t *body, client_t *client, buffer_t *out,
                   fault_t *fault)
{
    return add_members(&(writer_t){client, client ? client_chunks(client) : NULL, out, fault},
                       fields, body);
}

int request_add_json(const field_t *fields, wire_t *arguments, const chunk_store_t *store,
                     buffer_t *out, fault_t *fault)
{
    buffer_format(out, "{");
    for (const field_t *field = fields; field->name; field++)
        if (wire_get(arguments, field->name) && field->type != FIELD_BINARY &&
            field->type != FIELD_FILES &&
            add_member(&(writer_t){NULL, store, out, fault}, field, arguments) < 0)
            return fault_code(fault);
    buffer_format(out, "}");
    return 0;
}
