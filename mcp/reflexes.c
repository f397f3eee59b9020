#include "mcp/reflexes.h"

#include <sodium.h>

#include "base/json_scan.h"
#include "mcp/run.h"
#include "proto/json/write.h"

#define TOOL_NAME_BYTES_MAX 128
#define TOOL_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define ALIAS_STEM_BYTES 32
#define ALIAS_MARK "--"
#define ALIAS_DIGITS 16
/* A tool's arguments are an object. A reflex whose inputs are an array gets it from this member. */
#define ARRAY_MEMBER "inputs"

static bool looks_like_alias(const char *name)
{
    size_t size = strlen(name), tail = strlen(ALIAS_MARK) + ALIAS_DIGITS;
    return size >= tail && strncmp(name + size - tail, ALIAS_MARK, strlen(ALIAS_MARK)) == 0 &&
           strspn(name + size - ALIAS_DIGITS, "0123456789abcdef") == ALIAS_DIGITS;
}

char *mcp_reflex_tool_name(bytes_t reflex)
{
    CLEANUP(memory_free) char *name = bytes_string(reflex);
    /* A name that looks like an alias gets one too, or it could stand for another reflex. */
    if (strspn(name, TOOL_NAME_CHARACTERS) == reflex.size && !looks_like_alias(name) &&
        strlen(MCP_REFLEX_PREFIX) + reflex.size <= TOOL_NAME_BYTES_MAX)
        return string_format(MCP_REFLEX_PREFIX "%s", name);
    unsigned char hash[crypto_hash_sha256_BYTES];
    char digits[ALIAS_DIGITS + 1];
    crypto_hash_sha256(hash, (const unsigned char *)reflex.data, reflex.size);
    for (char *at = name; *at; at++)
        if (!strchr(TOOL_NAME_CHARACTERS, *at))
            *at = '_';
    return string_format(MCP_REFLEX_PREFIX "%.*s" ALIAS_MARK "%s", ALIAS_STEM_BYTES, name,
                         sodium_bin2hex(digits, sizeof(digits), hash, ALIAS_DIGITS / 2));
}

void mcp_reflex_describe(wire_t *row, buffer_t *out)
{
    bytes_t reflex = wire_bytes(row, "name"), schema = wire_bytes(row, "input_schema");
    CLEANUP(memory_free) char *name = mcp_reflex_tool_name(reflex);
    CLEANUP(buffer_free) buffer_t description = {0};
    buffer_add(&description, wire_bytes(row, "description"));
    if (description.size == 0)
        buffer_format(&description, "Runs the verified reflex %.*s.", BYTES_FORMAT(reflex));
    if (class_parse(wire_bytes(row, "classification")) == CLASS_RESTRICTED)
        buffer_format(&description, "\n\nThis reflex is restricted: each call waits for a person.");

    buffer_format(out, "{");
    json_add_text(out, "name", bytes_of(name));
    json_add_text(out, "title", reflex);
    json_add_text(out, "description", buffer_bytes(&description));
    json_add_key(out, "inputSchema");
    if (!schema.data) {
        buffer_format(out, "{\"type\":\"object\"}");
    } else if (wire_bool(row, "takes_array")) {
        buffer_format(out, "{\"type\":\"object\",\"required\":[\"" ARRAY_MEMBER "\"],"
                           "\"additionalProperties\":false,\"properties\":{");
        json_add_value(out, ARRAY_MEMBER, schema);
        buffer_format(out, "}}");
    } else {
        json_add_encoded(out, schema);
    }
    buffer_format(out, "}");
}

/* Returns the array if the arguments are nothing but an array in ARRAY_MEMBER, and else absent. */
static bytes_t wrapped_array(bytes_t arguments)
{
    json_scan_t scan = {arguments, JSON_DEPTH_CEILING};
    bytes_t key, value;
    bool is_wrapped = json_scan_next(&scan, &key, &value) &&
                      bytes_is(key, "\"" ARRAY_MEMBER "\"") && value.data[0] == '[' &&
                      !json_scan_take(&scan, ',');
    return is_wrapped ? value : BYTES_NONE;
}

static int refuse_if_unknown(mcp_call_t *self)
{
    if (self->fault.code != -ENOENT)
        return fault_code(&self->fault);
    /* The broker's message is about a reflex, and may suggest one that is no tool. */
    return mcp_refuse_unknown_tool(self);
}

static int submit(mcp_call_t *self, bytes_t reflex, bytes_t inputs)
{
    CLEANUP(buffer_free) buffer_t payload = {0};
    if (payload_make(client_chunks(self->client), inputs, &payload, &self->fault) < 0)
        return fault_code(&self->fault);
    packer_t out = {0};
    pack_map(&out, NULL);
    pack_bool(&out, "verified", true);
    pack_array(&out, "programs");
    pack_map(&out, NULL);
    pack_text(&out, "name", reflex);
    pack_end(&out);
    pack_end(&out);
    pack_array(&out, "runs");
    pack_map(&out, NULL);
    pack_binary(&out, "inputs", buffer_bytes(&payload));
    pack_end(&out);
    pack_end(&out);
    mcp_run_submit(self, &out);
    self->on_fault = refuse_if_unknown;
    return 0;
}

static const char *called_name(const mcp_call_t *self)
{
    return self->message.name + strlen(MCP_REFLEX_PREFIX);
}

static mcp_step_t search_page;

static int ask_for_page(mcp_call_t *self, const char *key, bytes_t value)
{
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_text(&arguments, key, value);
    return mcp_ask(self, OP_reflex_catalog, &arguments, search_page);
}

static int search_page(mcp_call_t *self)
{
    bytes_t arguments = self->message.arguments, array = wrapped_array(arguments), last = {0};
    WIRE_EACH (row, mcp_reply(self), "reflexes") {
        last = wire_bytes(row, "name");
        CLEANUP(memory_free) char *name = mcp_reflex_tool_name(last);
        if (string_is(name, self->message.name))
            return submit(self, last,
                          array.data && wire_bool(row, "takes_array") ? array : arguments);
    }
    if (wire_bool(mcp_reply(self), "more"))
        return ask_for_page(self, "after", last);
    /* A run of a reflex that is not in the catalog is refused, and the refusal says why. */
    return looks_like_alias(called_name(self))
               ? mcp_refuse_unknown_tool(self)
               : submit(self, bytes_of(called_name(self)), arguments);
}

/* The usual call needs no look at the catalog, since admission decides who may run what. */
int mcp_reflex_call(mcp_call_t *self)
{
    bytes_t reflex = bytes_of(called_name(self));
    if (name_check(reflex, "reflex", &self->fault) < 0)
        return mcp_refuse_unknown_tool(self);
    if (looks_like_alias(reflex.data))
        return ask_for_page(self, "after", BYTES_NONE);
    if (wrapped_array(self->message.arguments).data)
        return ask_for_page(self, "name", reflex);
    return submit(self, reflex, self->message.arguments);
}
