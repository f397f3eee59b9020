#include "mcp/message.h"

#include <jansson.h>
#include <sodium.h>

#include "base/json_scan.h"
#include "base/text.h"
#include "proto/json/write.h"

#define STRING_BYTES_MAX (4 * KIB)
/* A header whose value is not plain ASCII has it in base64, between these two marks. */
#define ENCODED_FRONT "=?base64?"
#define ENCODED_BACK "?="

/* Fills the fault, and evaluates to the JSON-RPC code. */
#define refuse(fault, code, ...) (fault_write(fault, -EINVAL, __VA_ARGS__), code)

const char *const mcp_versions[] = {"2026-07-28", "2025-11-25", "2025-06-18",
                                    "2025-03-26", "2024-11-05", NULL};

void mcp_message_free(mcp_message_t *self)
{
    buffer_free(&self->text);
    free(self->method);
    free(self->name);
    free(self->version);
    *self = (mcp_message_t){0};
}

static bool begins_with(bytes_t json, char character)
{
    return json.data && json.size > 0 && json.data[0] == character;
}

char *mcp_decode_string(bytes_t json)
{
    if (!begins_with(json, '"') || json.size > STRING_BYTES_MAX)
        return NULL;
    json_auto_t *value = json_loadb(json.data, json.size, JSON_DECODE_ANY, NULL);
    return value ? string_format("%s", json_string_value(value)) : NULL;
}

static bool key_is(bytes_t key, const char *name)
{
    if (!memchr(key.data, '\\', key.size))
        return bytes_is(bytes_slice(key, 1, key.size - 2), name);
    CLEANUP(memory_free) char *decoded = mcp_decode_string(key);
    return string_is(decoded, name);
}

/* Finds several members in one pass, since the object may be megabytes long. A NULL ends `names`.
 * Of two members with one key the last counts, as it does for a proxy that decodes the message. */
static void find_members(bytes_t object, const char *const *names, bytes_t *values)
{
    json_scan_t scan = {object, JSON_DEPTH_CEILING};
    for (bytes_t key, value; begins_with(object, '{') && json_scan_next(&scan, &key, &value);)
        for (size_t i = 0; names[i]; i++)
            if (key_is(key, names[i]))
                values[i] = value;
}

static bytes_t unless_null(bytes_t json)
{
    return bytes_is(json, "null") ? BYTES_NONE : json;
}

bytes_t mcp_member(bytes_t object, const char *name)
{
    bytes_t value = BYTES_NONE;
    find_members(object, (const char *[]){name, NULL}, &value);
    return unless_null(value);
}

static bool is_id(bytes_t json)
{
    bool is_integer = true;
    for (size_t i = 0; i < json.size && is_integer; i++)
        is_integer = strchr("-0123456789", json.data[i]);
    return json.size <= MCP_ID_BYTES_MAX && (is_integer || begins_with(json, '"'));
}

bytes_t mcp_id_in_front(bytes_t front)
{
    json_scan_t scan = {text_trim(front), JSON_DEPTH_CEILING};
    for (bytes_t key, value; begins_with(scan.text, '{') && json_scan_next(&scan, &key, &value);)
        if (bytes_is(key, "\"id\"") && is_id(value) && !json_scan_at_end(&scan))
            return value;
    return BYTES_NONE;
}

static int read_envelope(mcp_message_t *self, bytes_t whole, fault_t *fault)
{
    enum {
        JSONRPC,
        ID,
        METHOD,
        PARAMS,
        RESULT,
        ERROR,
        COUNT
    };
    bytes_t member[COUNT] = {0};
    if (!begins_with(whole, '{'))
        return refuse(fault, MCP_INVALID_REQUEST, "a message must be one JSON object%s",
                      begins_with(whole, '[') ? "; send each request of a batch by itself" : "");
    find_members(whole,
                 (const char *[]){"jsonrpc", "id", "method", "params", "result", "error", NULL},
                 member);
    /* The server asks nothing, so a response means nothing. An error in reply might start a loop.
     */
    if (!member[METHOD].data && (member[RESULT].data || member[ERROR].data))
        return 0;
    if (!is_id(member[ID]))
        return refuse(fault, MCP_INVALID_REQUEST,
                      "an id must be a string or an integer, of at most %d bytes",
                      MCP_ID_BYTES_MAX);
    self->id = member[ID];
    self->params = unless_null(member[PARAMS]);
    CLEANUP(memory_free) char *jsonrpc = mcp_decode_string(member[JSONRPC]);
    if (!string_is(jsonrpc, "2.0"))
        return refuse(fault, MCP_INVALID_REQUEST, "a message needs \"jsonrpc\": \"2.0\"");
    self->method = mcp_decode_string(member[METHOD]);
    if (!self->method)
        return refuse(fault, MCP_INVALID_REQUEST, "a request needs a `method`, which is a name");
    return 0;
}

static bool is_served(const char *version)
{
    for (const char *const *each = mcp_versions; *each; each++)
        if (string_is(*each, version))
            return true;
    return false;
}

const char *mcp_legacy_version(const char *wanted)
{
    return is_served(wanted) && !string_is(wanted, mcp_versions[0]) ? wanted : mcp_versions[1];
}

static bool header_is(const char *header, const char *value)
{
    bytes_t given = bytes_of(header);
    size_t front = strlen(ENCODED_FRONT), back = strlen(ENCODED_BACK), size;
    if (given.size < front + back || !bytes_is(bytes_slice(given, 0, front), ENCODED_FRONT) ||
        !bytes_is(bytes_slice(given, given.size - back, back), ENCODED_BACK))
        return string_is(header, value);
    char decoded[STRING_BYTES_MAX];
    return sodium_base642bin((unsigned char *)decoded, sizeof(decoded), header + front,
                             given.size - front - back, NULL, &size, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0 &&
           bytes_is((bytes_t){decoded, size}, value);
}

static int mismatch(const char *header, const char *value, fault_t *fault)
{
    return refuse(fault, MCP_HEADER_MISMATCH, "the header %s must be '%.128s', as the body says",
                  header, value);
}

static int read_version(mcp_message_t *self, bytes_t meta, const mcp_headers_t *headers,
                        fault_t *fault)
{
    bytes_t named = mcp_member(meta, MCP_META "protocolVersion");
    bytes_t capabilities = mcp_member(meta, MCP_META "clientCapabilities");
    self->version = mcp_decode_string(named);
    if (headers && self->version && !string_is(headers->version, self->version))
        return mismatch("MCP-Protocol-Version", self->version, fault);
    /* The parameters of `initialize` have the revision to negotiate, whatever the header says. */
    if (!named.data && string_is(self->method, "initialize"))
        return 0;
    if (!named.data && headers && headers->version)
        self->version = string_format("%s", headers->version);
    if (self->version && !is_served(self->version))
        return refuse(fault, MCP_UNSUPPORTED_VERSION, "this server does not speak revision '%.32s'",
                      self->version);
    self->is_modern =
        self->version ? string_is(self->version, mcp_versions[0]) : named.data || capabilities.data;
    if (self->is_modern && (!named.data || !self->version || !begins_with(capabilities, '{')))
        return refuse(fault, MCP_INVALID_PARAMS,
                      "`params._meta` needs \"" MCP_META
                      "protocolVersion\", a string, and \"" MCP_META
                      "clientCapabilities\", an object");
    return 0;
}

static int read_params(mcp_message_t *self, const mcp_headers_t *headers, fault_t *fault)
{
    enum {
        META,
        NAME,
        ARGUMENTS,
        COUNT
    };
    bytes_t member[COUNT] = {0};
    if (self->params.data && !begins_with(self->params, '{'))
        return refuse(fault, MCP_INVALID_PARAMS, "`params` must be an object");
    find_members(self->params, (const char *[]){"_meta", "name", "arguments", NULL}, member);
    int code = read_version(self, member[META], headers, fault);
    if (code)
        return code;
    bool has_headers = headers && self->is_modern;
    if (has_headers && !string_is(headers->method, self->method))
        return mismatch("Mcp-Method", self->method, fault);
    if (!string_is(self->method, "tools/call"))
        return 0;

    self->name = mcp_decode_string(member[NAME]);
    self->arguments = unless_null(member[ARGUMENTS]).data ? member[ARGUMENTS] : bytes_of("{}");
    if (!self->name)
        return refuse(fault, MCP_INVALID_PARAMS, "tools/call needs the `name` of a tool");
    if (has_headers && !header_is(headers->name, self->name))
        return mismatch("Mcp-Name", self->name, fault);
    if (!begins_with(self->arguments, '{'))
        return refuse(fault, MCP_INVALID_PARAMS, "a tool's `arguments` must be an object");
    return 0;
}

int mcp_message_parse(mcp_message_t *self, const mcp_headers_t *headers, fault_t *fault)
{
    json_scan_t scan = {text_without_bom(buffer_bytes(&self->text)), JSON_DEPTH_CEILING};
    bytes_t whole;
    if (json_scan_whole(&scan, &whole) < 0)
        return refuse(fault, MCP_PARSE_ERROR, "the message is not JSON: %s, at byte %zu",
                      scan.problem, scan.offset);
    int code = read_envelope(self, whole, fault);
    /* A notification gets no answer, so nothing is gained by finding fault with its parameters. */
    return code || !self->id.data ? code : read_params(self, headers, fault);
}

bytes_t mcp_message_cancelled_id(const mcp_message_t *self)
{
    bool cancels = !self->id.data && string_is(self->method, "notifications/cancelled");
    return cancels ? mcp_member(self->params, "requestId") : BYTES_NONE;
}

static void add_supported_versions(buffer_t *out, const char *requested)
{
    buffer_format(out, ",\"data\":{\"supported\":[");
    for (const char *const *each = mcp_versions; *each; each++) {
        json_add_separator(out);
        json_add_string(out, bytes_of(*each));
    }
    buffer_format(out, "]");
    json_add_text(out, "requested", bytes_of(requested));
    buffer_format(out, "}");
}

void mcp_add_error(buffer_t *out, const mcp_message_t *message, int code, const char *text)
{
    buffer_format(out, "{\"jsonrpc\":\"2.0\"");
    if (message && message->id.data)
        json_add_value(out, "id", message->id);
    buffer_format(out, ",\"error\":{\"code\":%d", code);
    json_add_text(out, "message", bytes_of(text));
    if (message && code == MCP_UNSUPPORTED_VERSION)
        add_supported_versions(out, message->version);
    buffer_format(out, "}}");
}
