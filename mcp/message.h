/* Reads one JSON-RPC message of the Model Context Protocol, and says which era of the protocol it
 * belongs to. Everything here is pure.
 *
 * A *modern* request (revision 2026-07-28) names its revision in its `_meta`. A *legacy* client
 * names its revision once, with `initialize`. Whatever differs between the legacy revisions is only
 * ever added to a result, so the server need not remember which of them was agreed.
 *
 * The text is split up and never re-encoded, so a tool's arguments reach their cell as written. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

#define MCP_ID_BYTES_MAX 1024
#define MCP_META "io.modelcontextprotocol/"

/* The codes of JSON-RPC's errors, and of those that MCP adds. */
enum {
    MCP_PARSE_ERROR = -32700,
    MCP_INVALID_REQUEST = -32600,
    MCP_METHOD_NOT_FOUND = -32601,
    MCP_INVALID_PARAMS = -32602,
    MCP_INTERNAL_ERROR = -32603,
    MCP_HEADER_MISMATCH = -32020,
    MCP_UNSUPPORTED_VERSION = -32022,
};

/* The revisions that are served, the newest first. Only the first is modern. A NULL follows. */
extern const char *const mcp_versions[];

/* The headers in which an HTTP request repeats parts of its body. A missing one is NULL. */
typedef struct {
    char *version, *method, *name;
} mcp_headers_t;

typedef struct {
    buffer_t text;
    /* These are JSON, and point into `text`. A notification has no id. */
    bytes_t id, params, arguments;
    /* These are decoded. A response has no method, and only tools/call has a name. */
    char *method, *name, *version;
    bool is_modern;
} mcp_message_t;

void mcp_message_free(mcp_message_t *self);

/* Fills in the message from its `text`. `headers` is NULL unless it came over HTTP. Returns 0, or
 * the code of a JSON-RPC error after it has filled `fault`. The `id` is then set if it could be
 * read. */
int mcp_message_parse(mcp_message_t *self, const mcp_headers_t *headers, fault_t *fault);

/* Returns the id of the request that the message cancels, or absent. */
bytes_t mcp_message_cancelled_id(const mcp_message_t *self);

/* Returns the id of a message of which only the front is known, or absent if it is not there. */
bytes_t mcp_id_in_front(bytes_t front);

/* Returns the legacy revision to agree on with a client that asks for `wanted`. */
const char *mcp_legacy_version(const char *wanted);

/* Returns the value of a member of a well-formed object, or absent if it is missing or null. Unlike
 * json_scan_member(), this finds a key that is written with escapes, as some encoders write "/". */
bytes_t mcp_member(bytes_t object, const char *name);
/* Decodes a JSON string, which the caller frees. Returns NULL for any other value, and for a string
 * that has a NUL or is longer than any name. */
char *mcp_decode_string(bytes_t json);

/* Appends a JSON-RPC error. `message` gives its id, and may be NULL. */
void mcp_add_error(buffer_t *out, const mcp_message_t *message, int code, const char *text);
