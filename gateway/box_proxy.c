#include "gateway/box_proxy.h"

#include "base/text.h"
#include "gateway/headers.h"
#include "gateway/isolation.h"

/* These headers are not passed on, because they describe one connection or the gateway writes
 * them itself. */
static const char *const not_passed_on[] = {
    "Connection", "Keep-Alive", "Transfer-Encoding", "TE",   "Trailer",
    "Upgrade",    "Expect",     "Content-Length",    "Date",
};

static bool is_passed_on(bytes_t name)
{
    for (size_t i = 0; i < ARRAY_LEN(not_passed_on); i++)
        if (name.size == strlen(not_passed_on[i]) &&
            strncasecmp(name.data, not_passed_on[i], name.size) == 0)
            return false;
    return true;
}

static bool begins_with_key(const char *text)
{
    return text && strspn(text, "0123456789abcdef") == BOX_KEY_DIGITS &&
           strchr("./?", text[BOX_KEY_DIGITS]);
}

static isolation_t isolation_of(const exchange_t *self)
{
    const char *prefix = json_string_value(json_object_get(self->parameters, "prefix"));
    return (isolation_t){prefix ? prefix : "",
                         json_is_true(json_object_get(self->parameters, "is_at_prefix")),
                         json_is_true(json_object_get(self->parameters, "is_from_sandbox"))};
}

static void take_headers(exchange_t *self, bytes_t *rest)
{
    isolation_t isolation = isolation_of(self);
    isolation_add_own_headers(&isolation, &self->headers);
    for (bytes_t value, name; bytes_split(rest, '\n', &value) && bytes_split(&value, ':', &name);)
        if (is_passed_on(name))
            isolation_add_header(&isolation, name, value, &self->headers);
}

static step_t send_piece;

/* Sends the client a piece of the box's response. The first piece brings the status and the
 * headers. */
static int give_piece(exchange_t *self)
{
    bytes_t text = wire_bytes(exchange_reply(self), "result"),
            data = wire_bytes(exchange_reply(self), "data");
    json_auto_t *result = json_loadb(text.data, text.size, 0, NULL);
    json_int_t status = self->status;
    if (!status) {
        status = json_integer_value(json_object_get(result, "status"));
        self->length = MAX(json_integer_value(json_object_get(result, "length")), 0);
        take_headers(self, &data);
    }
    if (status < MHD_HTTP_OK || status > 599)
        return fault_set(&self->fault, -EOWNERDEAD,
                         "what listens on that port gave no HTTP response");
    buffer_add(&self->out, data);
    exchange_answer(self, (unsigned)status);
    self->next = json_is_true(json_object_get(result, "is_last")) ? NULL : send_piece;
    return 0;
}

/* Sends the box the next piece of the request. The first piece includes the request line and the
 * headers, which `kept` has until then. From the end of the body on, each call reads a piece of
 * the response. */
static int send_piece(exchange_t *self)
{
    bytes_t piece = bytes_slice(buffer_bytes(&self->body), self->pieces.offset, PIECE_BYTES_MAX);
    self->pieces.offset += (int64_t)piece.size;
    bool reads = self->pieces.offset >= (int64_t)self->body.size;
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "visit", self->pieces.id);
    pack_text(&arguments, "head", buffer_bytes(&self->kept));
    pack_binary(&arguments, "data", piece);
    pack_bool(&arguments, "reads", reads);
    buffer_free(&self->kept);
    if (reads)
        buffer_free(&self->body);
    return exchange_ask(self, OP_box_visit, &arguments, reads ? give_piece : send_piece);
}

static int begin(exchange_t *self)
{
    self->pieces.id = pieces_new_id();
    buffer_format(&self->kept, "Connection: close\r\nContent-Length: %zu\r\n\r\n", self->body.size);
    return send_piece(self);
}

static int redirect(exchange_t *self)
{
    return exchange_answer(self, MHD_HTTP_TEMPORARY_REDIRECT);
}

static enum MHD_Result add_header(void *head, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    if (is_passed_on(bytes_of(name)))
        buffer_format(head, "%s: %s\r\n", name, value ? value : "");
    return MHD_YES;
}

/* A page at /KEY/ that links to /style.css means its own box's file, but the link has lost the
 * key. This finds the key in the page's address, which comes as the Referer. */
static const char *key_in_referrer(struct MHD_Connection *connection)
{
    const char *at = headers_get(connection, MHD_HTTP_HEADER_REFERER);
    at = at ? strstr(at, "//") : NULL;
    at = at ? strchr(at + 2, '/') : NULL;
    return at && begins_with_key(at + 1) ? at + 1 : NULL;
}

/* A host name with two keys is refused, since a page at KEY.OTHER.localhost would be within the
 * other box's domain. */
static bool has_one_key(const char *host)
{
    for (const char *dot = host; (dot = strchr(dot, '.'));)
        if (begins_with_key(++dot))
            return false;
    return true;
}

static bool is_behind_tls(const settings_t *settings)
{
    return settings->tls_cert || settings->tls_proxy ||
           (settings->box_url && strncasecmp(settings->box_url, "https:", strlen("https:")) == 0);
}

static int allow_request(exchange_t *self)
{
    return exchange_answer(self, MHD_HTTP_NO_CONTENT);
}

/* A sandboxed page sends a CORS preflight before most requests to its own server. That server
 * would not expect one, so the gateway answers it. */
static void answer_preflight(struct MHD_Connection *connection, exchange_t *exchange)
{
    const char *wanted = headers_get(connection, "Access-Control-Request-Headers");
    isolation_t isolation = isolation_of(exchange);
    isolation_add_own_headers(&isolation, &exchange->headers);
    buffer_format(&exchange->headers,
                  "Access-Control-Allow-Methods:*\nAccess-Control-Allow-Headers:%s\n",
                  wanted ? wanted : "*");
    exchange->endpoint.begin = allow_request;
}

/* Prepares a request whose key is in its path, and which so shares its origin with other boxes.
 * `rest` is the part of the target after the key. */
static void share_origin(struct MHD_Connection *connection, const char *method, const char *rest,
                         exchange_t *exchange)
{
    bool is_from_sandbox = string_is(headers_get(connection, "Origin"), "null");
    json_object_set_new(exchange->parameters, "prefix", json_sprintf("/%s", exchange->token));
    json_object_set_new(exchange->parameters, "is_at_prefix", json_boolean(rest[0] != '/'));
    json_object_set_new(exchange->parameters, "is_from_sandbox", json_boolean(is_from_sandbox));
    buffer_format(&exchange->kept, "X-Forwarded-Prefix: /%s\r\n", exchange->token);

    /* Browsers resolve any NAME.localhost to loopback, and treat it as a site of its own, which
     * isolates a box better. Other clients may not resolve such a name, so only a browser that
     * opens a page is redirected there. */
    const char *port = isolation_localhost_port(headers_get(connection, MHD_HTTP_HEADER_HOST));
    if (port && !is_behind_tls(exchange->settings) &&
        string_is(headers_get(connection, "Sec-Fetch-Mode"), "navigate")) {
        buffer_format(&exchange->headers, "Location:http://%s.localhost%s%s%s\n", exchange->token,
                      port, rest[0] == '/' ? "" : "/", rest);
        exchange->endpoint.begin = redirect;
    } else if (is_from_sandbox && string_is(method, MHD_HTTP_METHOD_OPTIONS) &&
               headers_get(connection, "Access-Control-Request-Method")) {
        answer_preflight(connection, exchange);
    }
}

int box_proxy_open(struct MHD_Connection *connection, const char *method, const char *target,
                   exchange_t *exchange)
{
    static const field_t none[] = {{0}};
    static const operation_t row = {.role = ROLE_BOT, .fields = none};
    const char *host = headers_get(connection, MHD_HTTP_HEADER_HOST);
    bool is_in_path = !begins_with_key(host) && target[0] == '/' && begins_with_key(target + 1);
    const char *key = is_in_path              ? target + 1
                      : begins_with_key(host) ? host
                                              : key_in_referrer(connection);
    *exchange = (exchange_t){.settings = exchange->settings,
                             {&row, begin},
                             DIALECT_BOX_PROXY,
                             bytes_string(bytes_slice(bytes_of(key), 0, BOX_KEY_DIGITS)),
                             .parameters = json_object()};
    if (!key || target[0] != '/' || (host && !has_one_key(host)))
        return fault_set(&exchange->fault, -ENOENT, "no sandbox is at this address");
    if (!is_in_path && key != host) {
        buffer_format(&exchange->headers, "Location:/%s%s\n", exchange->token, target);
        exchange->endpoint.begin = redirect;
    }
    target += is_in_path ? 1 + BOX_KEY_DIGITS : 0;
    buffer_format(&exchange->kept, "%s %s%s HTTP/1.0\r\n", method, target[0] == '/' ? "" : "/",
                  target);
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &exchange->kept);
    /* A server uses this header to decide whether to mark its cookies Secure. */
    if (is_behind_tls(exchange->settings) && !headers_get(connection, "X-Forwarded-Proto"))
        buffer_format(&exchange->kept, "X-Forwarded-Proto: https\r\n");
    if (is_in_path)
        share_origin(connection, method, target, exchange);
    return headers_check_body_size(exchange, headers_body_size(connection));
}
