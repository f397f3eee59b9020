#include "mcp/notices.h"

#include <stdio.h>

/* After this long without a change, the transport gets a turn to keep its connection alive. */
#define QUIET_MS_MAX 10000

int mcp_notices_ask(mcp_call_t *self, mcp_step_t *next)
{
    return mcp_ask(self, OP_reflex_watch, NULL, next);
}

void mcp_notices_take_digest(mcp_call_t *self)
{
    snprintf(self->digest.text, sizeof(self->digest.text), "%.*s",
             WIRE_FORMAT(mcp_reply(self), "digest"));
}

static bool wants_changes(const mcp_call_t *self)
{
    bytes_t filter = mcp_member(self->message.params, "notifications");
    return !self->message.id.data || bytes_is(mcp_member(filter, "toolsListChanged"), "true");
}

/* A subscription's notices bear the id of its request. `more` is further members of `params`. */
static void write_notice(mcp_call_t *self, const char *method, const char *more)
{
    buffer_format(&self->out, "{\"jsonrpc\":\"2.0\",\"method\":\"%s\"", method);
    if (self->message.id.data)
        buffer_format(&self->out, ",\"params\":{\"_meta\":{\"" MCP_META "subscriptionId\":%.*s}%s}",
                      BYTES_FORMAT(self->message.id), more);
    buffer_format(&self->out, "}");
}

static mcp_step_t watch;

static int flush(mcp_call_t *self)
{
    self->is_stream = true;
    self->want = MCP_WANT_FLUSH;
    self->next = watch;
    return 0;
}

static int tell_if_changed(mcp_call_t *self)
{
    mcp_digest_t known = self->digest;
    mcp_notices_take_digest(self);
    if (known.text[0] && !string_is(known.text, self->digest.text) && wants_changes(self))
        write_notice(self, "notifications/tools/list_changed", "");
    return flush(self);
}

/* A stream outlasts a restart of the fleet. The request has already waited for a while. */
static int go_on_if_unreachable(mcp_call_t *self)
{
    int code = self->fault.code;
    return code == -ENOTCONN || code == -ETIMEDOUT ? flush(self) : fault_code(&self->fault);
}

static int watch(mcp_call_t *self)
{
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_string(&arguments, "digest", self->digest.text);
    self->wait_until_ms = clock_ms() + QUIET_MS_MAX;
    mcp_await(self, OP_reflex_watch, &arguments, tell_if_changed);
    self->request->is_checked_often = false;
    self->request->waits_if_busy = true;
    self->on_fault = go_on_if_unreachable;
    return 0;
}

static int acknowledge(mcp_call_t *self)
{
    mcp_notices_take_digest(self);
    write_notice(self, "notifications/subscriptions/acknowledged",
                 wants_changes(self) ? ",\"notifications\":{\"toolsListChanged\":true}"
                                     : ",\"notifications\":{}");
    return flush(self);
}

int mcp_notices_subscribe(mcp_call_t *self)
{
    bytes_t filter = mcp_member(self->message.params, "notifications");
    if (filter.data && filter.data[0] == '{')
        return mcp_notices_ask(self, acknowledge);
    fault_write(&self->fault, -EINVAL,
                "subscriptions/listen needs `notifications`, such as {\"toolsListChanged\": true}");
    return mcp_refuse(self, MCP_INVALID_PARAMS);
}

int mcp_notices_begin(mcp_call_t *self)
{
    return mcp_notices_ask(self, tell_if_changed);
}
