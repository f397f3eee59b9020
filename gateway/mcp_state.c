#include "gateway/mcp_state.h"

#include "gateway/isolation.h"

bool mcp_origin_is_allowed(const char *origin, const char *host, const char *url)
{
    const char *mark = strstr(origin, "://");
    size_t size = strlen(origin);
    if (!mark || !mark[strlen("://")])
        return false;
    if (url && strncasecmp(url, origin, size) == 0 && (!url[size] || url[size] == '/'))
        return true;
    return host && strcasecmp(mark + strlen("://"), host) == 0 && isolation_localhost_port(host);
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static char *copy_header(struct MHD_Connection *connection, const char *name)
{
    const char *value = header_of(connection, name);
    return value ? string_format("%s", value) : NULL;
}

int mcp_state_new(struct MHD_Connection *connection, const char *url, mcp_state_t **ret_state,
                  fault_t *fault)
{
    const char *origin = header_of(connection, MHD_HTTP_HEADER_ORIGIN);
    if (origin && !mcp_origin_is_allowed(origin, header_of(connection, MHD_HTTP_HEADER_HOST), url))
        return fault_set(fault, -EPERM,
                         "a web page of another origin than REFLEX_URL may not use /mcp; "
                         "a client that is no web page should send no Origin header");
    *ret_state = memory_new(1, sizeof(**ret_state));
    **ret_state = (mcp_state_t){
        .headers = {copy_header(connection, "MCP-Protocol-Version"),
                    copy_header(connection, "Mcp-Method"), copy_header(connection, "Mcp-Name")},
        .session = copy_header(connection, MCP_SESSION_HEADER),
        .last_event = copy_header(connection, "Last-Event-ID"),
    };
    return 0;
}

void mcp_state_destroy(mcp_state_t **self_p)
{
    mcp_state_t *self = *self_p;
    if (!self)
        return;
    mcp_call_free(&self->call);
    char *strings[] = {self->headers.version, self->headers.method, self->headers.name,
                       self->session, self->last_event};
    for (size_t i = 0; i < ARRAY_LEN(strings); i++)
        free(strings[i]);
    memory_free(self_p);
}

size_t mcp_state_size(const mcp_state_t *self)
{
    return self ? self->call.message.text.size + self->call.kept.size + self->call.content.size : 0;
}

void mcp_state_add_fault(const mcp_state_t *self, const fault_t *fault, buffer_t *out)
{
    int code = fault->code;
    bool is_ours = code == -ENOTCONN || code == -EAGAIN || code == -EIO;
    mcp_add_error(out, self ? &self->call.message : NULL,
                  is_ours ? MCP_INTERNAL_ERROR : MCP_INVALID_REQUEST, fault->message);
}
