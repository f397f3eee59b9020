/* The Streamable HTTP transport of the Model Context Protocol, at /mcp. It carries the calls of
 * mcp/server.h as exchanges: a POST is one message, and a GET is a legacy client's stream of
 * notices. An answer is plain JSON, and only notices come as server-sent events.
 *
 * The gateway remembers no session. A legacy client is still given an Mcp-Session-Id, which tells
 * its requests from those of its token's other clients, and has the digest of the list of tools. */
#pragma once
#include <microhttpd.h>

#include "gateway/exchange.h"

typedef struct mcp_exchange mcp_exchange_t;

/* Checks the request's Origin, and keeps the headers that the steps need. This runs on the server
 * thread. */
int mcp_exchange_open(struct MHD_Connection *connection, exchange_t *exchange);
void mcp_exchange_destroy(mcp_exchange_t **self_p);

/* The first steps of the two endpoints. */
step_t mcp_exchange_post, mcp_exchange_get;

/* Appends the exchange's `fault` as a JSON-RPC error. */
void mcp_exchange_add_fault(const exchange_t *exchange, buffer_t *out);
/* Returns how many bytes it holds. `self` may be NULL. */
size_t mcp_exchange_size(const mcp_exchange_t *self);

/* Whether a web page of `origin` may use a gateway that it reached as `host`, and whose REFLEX_URL
 * is `url`. Only the gateway's own pages may. A page whose name has been pointed at the gateway has
 * that name in both headers, so the Host header counts only if it names loopback. */
bool mcp_origin_is_allowed(const char *origin, const char *host, const char *url);
