/* An MCP message, as lines: its three HTTP headers, which are empty on stdio, and then its text. It
 * goes through the server up to its first request to a broker, which then fails. */
#include "base/json_scan.h"
#include "fuzz.h"
#include "mcp/server.h"

static void check_answer(const mcp_call_t *call)
{
    bytes_t out = buffer_bytes(&call->out), id = call->message.id;
    assert(call->want == MCP_WANT_END);
    if (out.size == 0) {
        assert(!id.data);
        return;
    }
    assert(json_scan_whole(&(json_scan_t){out, JSON_DEPTH_CEILING}, NULL) == 0);
    assert(!memchr(out.data, '\n', out.size) && !memchr(out.data, '\r', out.size));
    assert(!mcp_member(out, "result").data != !mcp_member(out, "error").data);
    assert(id.data ? bytes_equal(mcp_member(out, "id"), id) : !mcp_member(out, "id").data);
}

/* The client has no patience, so it gives up on a chunk before it has tried to connect. */
static client_t *client_without_broker(void)
{
    static client_t *client;
    client_options_t options = {{"", "ipc:///nonexistent"}, .interrupt_fd = -1};
    if (!client)
        client_new(&options, &client, &(fault_t){0});
    assert(client);
    return client;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bytes_t rest = {(const char *)data, size}, lines[3] = {0};
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        bytes_split(&rest, '\n', &lines[i]);
    CLEANUP(memory_free) char *version = bytes_string(lines[0]);
    CLEANUP(memory_free) char *method = bytes_string(lines[1]);
    CLEANUP(memory_free) char *name = bytes_string(lines[2]);
    bytes_t id = mcp_id_in_front(rest);
    assert(!id.data || json_scan_whole(&(json_scan_t){id, 0}, NULL) == 0);

    CLEANUP(broker_request_free) broker_request_t request = {0};
    CLEANUP(mcp_call_free)
    mcp_call_t call = {&request, "token", client_without_broker(), .session = "session"};
    buffer_t text = {0};
    buffer_add(&text, rest);
    if (mcp_server_read(&call, &text, version[0] ? &(mcp_headers_t){version, method, name} : NULL))
        mcp_server_begin(&call);
    if (call.want == MCP_WANT_REPLY) {
        fault_write(&request.fault, -ENOENT, "refused");
        mcp_server_resume(&call);
    }
    check_answer(&call);
    return 0;
}
