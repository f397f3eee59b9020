#include "gateway/headers.h"

#include <stdio.h>

#include "base/tarball.h"
#include "base/text.h"
#include "gateway/api/endpoints.h"
#include "gateway/mcp_state.h"

#define BEARER "Bearer "
#define TOKEN_BYTES_MAX 256

static const char *const constant_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

const char *headers_get(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

int64_t headers_body_size(struct MHD_Connection *connection)
{
    const char *length = headers_get(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (headers_get(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return -1;
    return length ? strtoll(length, NULL, 10) : 0;
}

int headers_check_body_size(exchange_t *exchange, int64_t body_bytes)
{
    const settings_t *settings = exchange->settings;
    if (exchange->endpoint.take_window)
        return tarball_check_size(body_bytes, settings->repo_mb, &exchange->fault);
    if (body_bytes <= settings->body_mb * MIB)
        return 0;
    return fault_set(&exchange->fault, -E2BIG,
                     "the body is larger than the limit of %" PRId64
                     " MiB; send less, or raise REFLEX_BODY_MB",
                     settings->body_mb);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                     const char *value)
{
    (void)kind;
    return !key[0] || endpoints_add_parameter(context, bytes_of(key), bytes_of(value)) == 0;
}

static int read_token(struct MHD_Connection *connection, exchange_t *exchange)
{
    const char *given = headers_get(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    bool is_bearer = given && strncasecmp(given, BEARER, strlen(BEARER)) == 0;
    /* With an upload, the sandbox API's SDK for JavaScript sends no bearer token. The token then
     * comes as the password in the URL, by basic authentication. */
    char *password = NULL;
    if (exchange->endpoint.takes_form)
        MHD_free(MHD_basic_auth_get_username_password(connection, &password));
    bytes_t token = text_trim(bytes_of(is_bearer ? given + strlen(BEARER) : password));
    exchange->token = bytes_string(bytes_slice(token, 0, TOKEN_BYTES_MAX));
    MHD_free(password);
    if (token.size > 0 || endpoint_is_open(&exchange->endpoint))
        return 0;
    return fault_set(&exchange->fault, -EACCES,
                     "send the header `Authorization: Bearer TOKEN`; `reflex token create` makes a "
                     "token");
}

static int read_headers(struct MHD_Connection *connection, exchange_t *exchange)
{
    const char *key = headers_get(connection, "Idempotency-Key");
    const char *last_event = headers_get(connection, "Last-Event-ID");
    const char *encoding = headers_get(connection, MHD_HTTP_HEADER_CONTENT_ENCODING);
    if (key && (!key[0] || strlen(key) > KEY_BYTES_MAX))
        return fault_set(&exchange->fault, -EINVAL, "an Idempotency-Key has 1 to %d bytes",
                         KEY_BYTES_MAX);
    if (encoding && strcasecmp(encoding, "identity") != 0)
        return fault_set(&exchange->fault, -EINVAL, "send the body without a Content-Encoding");
    exchange->idempotency_key = key ? bytes_string(bytes_of(key)) : NULL;
    if (last_event && string_is(exchange->endpoint.media_type, MEDIA_EVENTS))
        json_object_set_new(exchange->parameters, "after", json_string_nocheck(last_event));
    return headers_check_body_size(exchange, headers_body_size(connection));
}

static dialect_t dialect_of(const char *path)
{
    if (string_is(path, MCP_PATH) || string_is(path, MCP_PATH "/"))
        return DIALECT_MCP;
    return strncmp(path, AGENTS_PREFIX, strlen(AGENTS_PREFIX)) == 0 ? DIALECT_AGENTS : DIALECT_OWN;
}

int headers_read(struct MHD_Connection *connection, const char *method, const char *url,
                 exchange_t *exchange)
{
    exchange->parameters = json_object();
    exchange->dialect = dialect_of(url);
    int found = endpoints_find(string_is(method, "HEAD") ? "GET" : method, url, exchange);
    if (read_token(connection, exchange) < 0 || found < 0)
        return fault_code(&exchange->fault);
    if (exchange->dialect == DIALECT_MCP &&
        mcp_state_new(connection, exchange->settings->url, &exchange->mcp, &exchange->fault) < 0)
        return fault_code(&exchange->fault);
    exchange->media_type = exchange->endpoint.media_type;
    if (!endpoint_is_open(&exchange->endpoint))
        MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, exchange);
    return exchange->fault.code ? fault_code(&exchange->fault) : read_headers(connection, exchange);
}

static void add_own_headers(const exchange_t *exchange, struct MHD_Response *response)
{
    unsigned status = exchange->status;
    char seconds[24];
    snprintf(seconds, sizeof(seconds), "%" PRId64, MAX((exchange->retry_after_ms + 999) / 1000, 1));
    for (size_t i = 0; i < ARRAY_LEN(constant_headers); i++)
        MHD_add_response_header(response, constant_headers[i][0], constant_headers[i][1]);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            exchange->media_type ? exchange->media_type : MEDIA_JSON);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, exchange->allow.data);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, seconds);
    /* Without this header, nginx would hold the events back in a buffer. */
    if (string_is(exchange->media_type, MEDIA_EVENTS))
        MHD_add_response_header(response, "X-Accel-Buffering", "no");
}

enum MHD_Result headers_queue_response(struct MHD_Connection *connection,
                                       const exchange_t *exchange, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    if (exchange->dialect != DIALECT_BOX_PROXY || exchange->fault.code)
        add_own_headers(exchange, response);
    for (bytes_t rest = buffer_bytes(&exchange->headers), line, name;
         bytes_split(&rest, '\n', &line) && bytes_split(&line, ':', &name);) {
        CLEANUP(memory_free) char *key = bytes_string(name);
        CLEANUP(memory_free) char *value = bytes_string(line);
        MHD_add_response_header(response, key, value);
    }
    enum MHD_Result queued = MHD_queue_response(connection, exchange->status, response);
    MHD_destroy_response(response);
    return queued;
}
