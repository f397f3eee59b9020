#include "cli/mcp/stdio_server.h"

#include <czmq.h>

#include "cli/interrupt.h"
#include "cli/mcp/lines.h"
#include "cli/view/terminal.h"
#include "mcp/server.h"

/* Past these limits no more input is read until calls have ended, or the client has read. */
#define CALLS_MAX 1024
#define HELD_BYTES_MAX (64 * MIB)
/* A stream never ends by itself, so one too many is refused. */
#define STREAMS_MAX 64
/* How long cancelling the runs may delay the exit. */
#define LEAVING_MS_MAX 3000

typedef struct {
    /* This member comes first, so that a pointer to it is also a pointer to the whole. */
    broker_request_t request;
    mcp_call_t call;
    /* This is its handle in the list `calls`. */
    void *handle;
    bool is_stream;
} pending_t;

typedef struct {
    session_t *session;
    const char *token;
    lines_t *lines;
    multiplexer_t *multiplexer;
    /* Both lists hold pending_t: all of them, and those whose request has been completed. */
    zlistx_t *calls, *due;
    size_t stream_count, held_bytes;
    /* What a legacy client knew of the list of tools when it initialized. */
    mcp_digest_t digest;
    bool sends_notices, has_input;
    int64_t leave_at_ms;
} stdio_server_t;

static pending_t *pending_new(stdio_server_t *self)
{
    pending_t *pending = memory_new(1, sizeof(*pending));
    pending->call = (mcp_call_t){&pending->request, self->token, self->session->client};
    pending->handle = zlistx_add_end(self->calls, pending);
    return pending;
}

static void pending_end(stdio_server_t *self, pending_t *pending)
{
    zlistx_detach(self->calls, pending->handle);
    self->stream_count -= pending->is_stream;
    self->held_bytes -= pending->call.message.text.size;
    mcp_call_free(&pending->call);
    broker_request_free(&pending->request);
    free(pending);
}

/* Does what the call wants, up to its next request or its end. */
static void proceed(stdio_server_t *self, pending_t *pending)
{
    mcp_call_t *call = &pending->call;
    for (; call->want != MCP_WANT_REPLY; mcp_server_resume(call)) {
        if (call->out.size > 0)
            lines_write(self->lines, buffer_bytes(&call->out));
        if (call->want != MCP_WANT_END)
            continue;
        if (string_is(call->message.method, "initialize"))
            self->digest = call->digest;
        pending_end(self, pending);
        return;
    }
    multiplexer_take(self->multiplexer, &pending->request);
}

/* The step is put off, since the multiplexer may call this from within multiplexer_take(). */
static void on_reply(void *context, broker_request_t *request)
{
    zlistx_add_end(((stdio_server_t *)context)->due, request);
}

static bool is_wanted(void *context, broker_request_t *request)
{
    (void)context;
    return !((pending_t *)request)->call.is_abandoned || request->op == OP_run_cancel;
}

static void count_as_stream(stdio_server_t *self, pending_t *pending)
{
    pending->is_stream = true;
    self->stream_count++;
}

static void begin_notices(stdio_server_t *self)
{
    pending_t *pending = pending_new(self);
    count_as_stream(self, pending);
    self->sends_notices = true;
    pending->call.digest = self->digest;
    mcp_server_begin_notices(&pending->call);
    proceed(self, pending);
}

static void begin(stdio_server_t *self, pending_t *pending)
{
    mcp_call_t *call = &pending->call;
    const char *method = call->message.method;
    bytes_t cancelled = mcp_message_cancelled_id(&call->message);
    if (cancelled.data)
        LIST_EACH (pending_t, other, self->calls)
            if (bytes_equal(other->call.message.id, cancelled))
                mcp_server_abandon(&other->call, true);
    if (string_is(method, "subscriptions/listen"))
        count_as_stream(self, pending);
    if (pending->is_stream && self->stream_count > STREAMS_MAX) {
        fault_write(&call->fault, -E2BIG, "a client may have %d subscriptions; cancel one first",
                    STREAMS_MAX);
        mcp_refuse(call, MCP_INVALID_REQUEST);
        return;
    }
    /* As with any command, using a tool starts the local fleet if it has been stopped. */
    fault_t why;
    if (call->message.name && session_start_fleet(self->session, &why) < 0)
        terminal_note("%s", why.message);
    call->wait_until_ms = clock_ms() + self->session->settings.mcp_wait_ms;
    mcp_server_begin(call);
}

static void take_line(stdio_server_t *self, buffer_t *line)
{
    pending_t *pending = pending_new(self);
    self->held_bytes += line->size;
    if (mcp_server_read(&pending->call, line, NULL))
        begin(self, pending);
    proceed(self, pending);
}

static void refuse_long_line(stdio_server_t *self, bytes_t front)
{
    CLEANUP(buffer_free) buffer_t error = {0};
    CLEANUP(memory_free)
    char *text = string_format("the message is larger than the limit of %" PRId64
                               " MiB; send less, or raise REFLEX_BODY_MB",
                               self->session->settings.body_mb);
    mcp_add_error(&error, &(mcp_message_t){.id = mcp_id_in_front(front)}, MCP_INVALID_REQUEST,
                  text);
    lines_write(self->lines, buffer_bytes(&error));
}

static bool can_read(const stdio_server_t *self)
{
    return self->has_input && zlistx_size(self->calls) < CALLS_MAX &&
           self->held_bytes + lines_backlog(self->lines) < HELD_BYTES_MAX;
}

/* Returns whether there was a line, after which another may be waiting in the buffer. */
static bool read_line(stdio_server_t *self)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    lines_read_t result = can_read(self) ? lines_read(self->lines, &line) : LINES_NONE;
    if (result == LINES_ONE)
        take_line(self, &line);
    if (result == LINES_TOO_LONG)
        refuse_long_line(self, buffer_bytes(&line));
    if (result == LINES_END)
        self->has_input = false;
    return result != LINES_NONE;
}

static void leave(stdio_server_t *self)
{
    self->has_input = false;
    self->leave_at_ms = clock_ms() + LEAVING_MS_MAX;
    LIST_EACH (pending_t, pending, self->calls)
        mcp_server_abandon(&pending->call, true);
}

static bool is_done(const stdio_server_t *self)
{
    bool has_calls = zlistx_size(self->calls) > self->stream_count;
    if (self->leave_at_ms)
        return !has_calls || clock_ms() >= self->leave_at_ms;
    return !self->has_input && !has_calls && lines_backlog(self->lines) == 0;
}

static void wait_for_work(stdio_server_t *self, bool has_more)
{
    int fds[3];
    size_t count = 0;
    if (can_read(self))
        fds[count++] = STDIN_FILENO;
    if (lines_backlog(self->lines) > 0)
        fds[count++] = lines_writable_fd(self->lines);
    if (!self->leave_at_ms)
        fds[count++] = interrupt_fd();
    int64_t timeout_ms = self->leave_at_ms ? MAX(self->leave_at_ms - clock_ms(), 0) : WAIT_MS_MAX;
    multiplexer_work(self->multiplexer, fds, count, has_more ? 0 : timeout_ms);
}

static void serve(stdio_server_t *self)
{
    for (;;) {
        for (pending_t *pending; (pending = zlistx_detach(self->due, NULL)); proceed(self, pending))
            mcp_server_resume(&pending->call);
        if (self->digest.text[0] && !self->sends_notices && self->has_input)
            begin_notices(self);
        bool has_gone = lines_flush(self->lines) < 0;
        if (!self->leave_at_ms && (has_gone || interrupt_wait(0)))
            leave(self);
        if (is_done(self))
            return;
        wait_for_work(self, read_line(self) || zlistx_size(self->due) > 0);
    }
}

int stdio_server_run(session_t *session, const char *token, fault_t *fault)
{
    stdio_server_t self = {session, token, .has_input = true};
    route_t route = session_route(session);
    if (multiplexer_new(&route, (multiplexer_actions_t){on_reply, is_wanted, &self, "MCP server"},
                        &self.multiplexer, fault) < 0)
        return fault_code(fault);
    self.lines = lines_new(STDIN_FILENO, STDOUT_FILENO, session->settings.body_mb * MIB);
    self.calls = zlistx_new();
    self.due = zlistx_new();
    serve(&self);

    multiplexer_destroy(&self.multiplexer);
    for (pending_t *pending; (pending = zlistx_first(self.calls));)
        pending_end(&self, pending);
    zlistx_destroy(&self.calls);
    zlistx_destroy(&self.due);
    lines_destroy(&self.lines);
    return 0;
}
