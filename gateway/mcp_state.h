/* What an exchange at /mcp has besides that of any other request. headers.c makes it, on the server
 * thread, and the steps in api/mcp.c work with it. */
#pragma once
#include <microhttpd.h>

#include "mcp/call.h"

#define MCP_SESSION_HEADER "Mcp-Session-Id"

typedef struct mcp_state {
    mcp_call_t call;
    /* These are copies of the request's headers. A missing one is NULL. */
    mcp_headers_t headers;
    char *session, *last_event;
    /* The answer's headers have been given, so its status can no longer change. */
    bool is_streaming;
} mcp_state_t;

/* Returns -EPERM if the request's Origin is not allowed. `url` is REFLEX_URL, or NULL. */
int mcp_state_new(struct MHD_Connection *connection, const char *url, mcp_state_t **ret_state,
                  fault_t *fault);
void mcp_state_destroy(mcp_state_t **self_p);

/* These two accept a null `self`. The first appends a fault of the gateway's as a JSON-RPC error,
 * and the second returns how many bytes the state holds. */
void mcp_state_add_fault(const mcp_state_t *self, const fault_t *fault, buffer_t *out);
size_t mcp_state_size(const mcp_state_t *self);

/* Whether a web page of `origin` may use a gateway that it reached as `host`, and whose REFLEX_URL
 * is `url`. Only the gateway's own pages may. A page whose name has been pointed at the gateway has
 * that name in both headers, so the Host header counts only if it names loopback. */
bool mcp_origin_is_allowed(const char *origin, const char *host, const char *url);
