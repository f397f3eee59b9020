/* Tells a client when the list of tools changes. A stream of notices is a call that asks a broker
 * for reflex.watch again and again. The broker holds each such request until the list's digest
 * differs from the one that the client knows, and refuses it once the token has been revoked. */
#pragma once
#include "mcp/call.h"

/* Asks a broker for the list's digest, and has `next` run with the reply. */
int mcp_notices_ask(mcp_call_t *self, mcp_step_t *next);
/* Sets the call's `digest` from that reply. */
void mcp_notices_take_digest(mcp_call_t *self);

/* The first step of subscriptions/listen, by which a modern client asks for notices. */
mcp_step_t mcp_notices_subscribe;
/* The first step of a legacy client's stream, which no request has asked for. If the call has a
 * `digest`, the client is told at once of a change since then. */
mcp_step_t mcp_notices_begin;
