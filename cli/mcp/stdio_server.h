/* The stdio transport of the Model Context Protocol, which `reflex mcp` runs. Each line of standard
 * input is a call of mcp/server.h. One thread takes all their steps, and carries all their requests
 * over one connection to a broker, so a slow call holds up no other. */
#pragma once
#include "cli/session.h"

/* Serves as `token` until the input has ended and each call has been answered. If the client stops
 * reading, or there is an interrupt (cli/interrupt.h), it cancels the runs that it waits for and
 * returns. The session must be connected. */
int stdio_server_run(session_t *session, const char *token, fault_t *fault);
