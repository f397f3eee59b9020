#include "mcp/server.h"

#include "mcp/content.h"
#include "mcp/notices.h"
#include "mcp/run.h"
#include "mcp/tool.h"
#include "proto/json/write.h"

#define DISCOVERY_TTL_MS 60000

static const char instructions[] =
    "Reflex Fleet runs Python in isolated cells. Each tool named reflex_NAME runs a reflex: a "
    "small program that has passed its tests and been verified. If a call says that its run has "
    "not ended, or waits for a person, ask run_result for it instead of calling again.";

static void describe_server(buffer_t *out)
{
    json_add_value(out, "capabilities", bytes_of("{\"tools\":{\"listChanged\":true}}"));
    json_add_text(out, "instructions", bytes_of(instructions));
}

static int discover(mcp_call_t *call)
{
    mcp_begin_result(call);
    describe_server(&call->out);
    buffer_format(&call->out, ",\"ttlMs\":%d,\"cacheScope\":\"private\",\"supportedVersions\":[",
                  DISCOVERY_TTL_MS);
    for (const char *const *each = mcp_versions; *each; each++) {
        json_add_separator(&call->out);
        json_add_string(&call->out, bytes_of(*each));
    }
    buffer_format(&call->out, "]");
    return mcp_end_result(call, BYTES_NONE);
}

static char *wanted_version(const mcp_call_t *call)
{
    return mcp_decode_string(mcp_member(call->message.params, "protocolVersion"));
}

static int give_initialized(mcp_call_t *call)
{
    CLEANUP(memory_free) char *wanted = wanted_version(call);
    mcp_notices_take_digest(call);
    mcp_begin_result(call);
    json_add_text(&call->out, "protocolVersion", bytes_of(mcp_legacy_version(wanted)));
    json_add_value(&call->out, "serverInfo", bytes_of(MCP_SERVER_INFO));
    describe_server(&call->out);
    return mcp_end_result(call, BYTES_NONE);
}

/* The client's stream of notices begins later, so the list's digest is taken now. A change between
 * the two is then not missed. */
static int initialize(mcp_call_t *call)
{
    CLEANUP(memory_free) char *wanted = wanted_version(call);
    if (wanted)
        return mcp_notices_ask(call, give_initialized);
    fault_write(&call->fault, -EINVAL, "initialize needs a `protocolVersion`, such as \"%s\"",
                mcp_legacy_version(NULL));
    return mcp_refuse(call, MCP_INVALID_PARAMS);
}

static int ping(mcp_call_t *call)
{
    mcp_begin_result(call);
    return mcp_end_result(call, BYTES_NONE);
}

static const struct {
    const char *name;
    mcp_step_t *begin;
    bool is_legacy, is_modern;
} methods[] = {
    {"tools/call", mcp_tools_call, .is_legacy = true, .is_modern = true},
    {"tools/list", mcp_tools_list, .is_legacy = true, .is_modern = true},
    {"server/discover", discover, .is_modern = true},
    {"subscriptions/listen", mcp_notices_subscribe, .is_modern = true},
    {"initialize", initialize, .is_legacy = true},
    {"ping", ping, .is_legacy = true},
};

static int dispatch(mcp_call_t *call)
{
    const mcp_message_t *message = &call->message;
    bytes_t cancelled = mcp_message_cancelled_id(message);
    if (!message->id.data)
        return cancelled.data && call->session ? mcp_run_cancel_in_session(call, cancelled)
                                               : mcp_end(call);
    for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
        if (!string_is(methods[i].name, message->method))
            continue;
        if (message->is_modern ? methods[i].is_modern : methods[i].is_legacy)
            return methods[i].begin(call);
        if (message->is_modern)
            break;
        fault_write(&call->fault, -EINVAL,
                    "%s needs \"" MCP_META "protocolVersion\": \"%s\" in its `params._meta`",
                    message->method, mcp_versions[0]);
        return mcp_refuse(call, MCP_INVALID_PARAMS);
    }
    fault_write(&call->fault, -EINVAL, "there is no method '%.128s'; this server has only tools",
                message->method);
    return mcp_refuse(call, MCP_METHOD_NOT_FOUND);
}

static void begin_tool_error(mcp_call_t *call)
{
    buffer_free(&call->content);
    mcp_add_text(call, "%s", call->fault.message);
}

/* A model sees a tool's error and can act on it, which it cannot with an error of the protocol. */
static void give_fault(mcp_call_t *call)
{
    if (!call->message.id.data) {
        mcp_end(call);
        return;
    }
    if (!call->message.name) {
        mcp_refuse(call, MCP_INTERNAL_ERROR);
        return;
    }
    CLEANUP(buffer_free) buffer_t printed = {0};
    client_fetch_printed(call->client, buffer_bytes(&call->request->printed), &printed);
    begin_tool_error(call);
    if (printed.data)
        mcp_add_json(call, buffer_bytes(&printed));
    mcp_answer(call, (mcp_result_t){.is_error = true});
}

static void run_step(mcp_call_t *call, mcp_step_t *step)
{
    client_set_resident(call->client, "sandbox_id", buffer_bytes(&call->box));
    if (!step || step(call) < 0)
        give_fault(call);
    if (call->is_abandoned)
        mcp_end(call);
    if (call->is_abandoned && call->has_started_run)
        mcp_run_stop(call);
    client_set_resident(call->client, NULL, BYTES_NONE);
}

bool mcp_server_read(mcp_call_t *call, buffer_t *text, const mcp_headers_t *headers)
{
    call->message.text = *text;
    *text = (buffer_t){0};
    int code = mcp_message_parse(&call->message, headers, &call->fault);
    if (code)
        mcp_refuse(call, code);
    return !code;
}

void mcp_server_begin(mcp_call_t *call)
{
    run_step(call, dispatch);
}

void mcp_server_begin_notices(mcp_call_t *call)
{
    run_step(call, mcp_notices_begin);
}

void mcp_server_resume(mcp_call_t *call)
{
    bool has_failed = call->want == MCP_WANT_REPLY && !call->request->reply;
    call->fault = has_failed ? call->request->fault : (fault_t){0};
    buffer_free(&call->out);
    run_step(call, has_failed ? call->on_fault : call->next);
}

bool mcp_server_interrupt(mcp_call_t *call)
{
    if (!call->on_stop)
        return false;
    fault_write(&call->fault, -ENOTCONN, "this server is stopping");
    call->on_stop(call);
    begin_tool_error(call);
    mcp_answer(call, (mcp_result_t){.is_error = true});
    return true;
}

void mcp_server_abandon(mcp_call_t *call, bool cancels)
{
    call->is_abandoned = true;
    call->has_started_run &= cancels;
}
