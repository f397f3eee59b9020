/* The server's side of the Model Context Protocol, for both of its transports: standard input and
 * output (cli/mcp/) and HTTP (gateway/api/mcp.c). It keeps nothing between two requests, so any
 * gateway can serve any of a client's requests.
 *
 * A transport fills in its part of a call (call.h), and calls mcp_server_read() and
 * mcp_server_begin(). Then it does what the call wants, and calls mcp_server_resume(), until the
 * call wants to end.
 *
 * message.h reads a request. tool.h lists and calls the tools, reflexes.h and tools/ are those
 * tools, and notices.h tells of changes to the list. */
#pragma once
#include "mcp/call.h"

/* Takes ownership of `text`, which is one message. `headers` is NULL unless it came over HTTP.
 * Returns false if the message is malformed, and the call then has its answer. */
bool mcp_server_read(mcp_call_t *call, buffer_t *text, const mcp_headers_t *headers);
void mcp_server_begin(mcp_call_t *call);
/* Begins a legacy client's stream of notices. The call has no message. */
void mcp_server_begin_notices(mcp_call_t *call);

/* Runs the next step, once the call's request has been completed or its `out` has been taken. */
void mcp_server_resume(mcp_call_t *call);

/* Answers at once, since the server is stopping, and does not use the call's `client`. Returns
 * false, with no answer, if the call has started no work, so that its client may simply send it
 * again. */
bool mcp_server_interrupt(mcp_call_t *call);

/* Has the call end at its next step, and send nothing more. With `cancels`, it first stops the run
 * that it has started. */
void mcp_server_abandon(mcp_call_t *call, bool cancels);
