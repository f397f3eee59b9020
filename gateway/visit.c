#include "gateway/visit.h"

#include "base/text.h"
#include "gateway/request.h"

/* Those of one connection, those that we write ourselves, and the one with which a box's page could
 * take over the others of its origin. */
static const char *const not_passed_on[] = {
    "Connection", "Keep-Alive", "Transfer-Encoding", "TE",   "Trailer",
    "Upgrade",    "Expect",     "Content-Length",    "Date", "Service-Worker-Allowed",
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

static const char *prefix_of(const exchange_t *self)
{
    const char *prefix = json_string_value(json_object_get(self->parameters, "prefix"));
    return prefix ? prefix : "";
}

static void take_headers(exchange_t *self, bytes_t *rest)
{
    buffer_format(&self->headers, "Referrer-Policy:same-origin\n");
    for (bytes_t value, name; bytes_split(rest, '\n', &value) && bytes_split(&value, ':', &name);) {
        bool is_own_path =
            name.size == strlen("Location") && strncasecmp(name.data, "Location", name.size) == 0 &&
            bytes_is(bytes_slice(value, 0, 1), "/") && !bytes_is(bytes_slice(value, 1, 1), "/") &&
            !bytes_is(bytes_slice(value, 1, BOX_KEY_DIGITS), self->token);
        if (is_passed_on(name))
            buffer_format(&self->headers, "%.*s:%s%.*s\n", BYTES_FORMAT(name),
                          is_own_path ? prefix_of(self) : "", BYTES_FORMAT(value));
    }
}

static step_t go_on;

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
    self->next = json_is_true(json_object_get(result, "is_last")) ? NULL : go_on;
    return 0;
}

/* `kept` has the head, until that has been sent. */
static int go_on(exchange_t *self)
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
    return exchange_ask(self, OP_box_visit, &arguments, reads ? give_piece : go_on);
}

static int begin(exchange_t *self)
{
    self->pieces.id = pieces_new_id();
    buffer_format(&self->kept, "Connection: close\r\nContent-Length: %zu\r\n\r\n", self->body.size);
    return go_on(self);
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

/* A page that names /style.css means its own. Its address says whose that is. */
static const char *key_in_referrer(struct MHD_Connection *connection)
{
    const char *at =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_REFERER);
    at = at ? strstr(at, "//") : NULL;
    at = at ? strchr(at + 2, '/') : NULL;
    return at && begins_with_key(at + 1) ? at + 1 : NULL;
}

int visit_open(struct MHD_Connection *connection, const char *method, const char *target,
               exchange_t *exchange)
{
    static const field_t none[] = {{0}};
    static const operation_t row = {.role = ROLE_BOT, .fields = none};
    const char *host =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    bool is_in_path = !begins_with_key(host) && target[0] == '/' && begins_with_key(target + 1);
    const char *key = is_in_path              ? target + 1
                      : begins_with_key(host) ? host
                                              : key_in_referrer(connection);
    *exchange = (exchange_t){.settings = exchange->settings,
                             {&row, begin},
                             DIALECT_VISIT,
                             bytes_string(bytes_slice(bytes_of(key), 0, BOX_KEY_DIGITS)),
                             .parameters = json_object()};
    if (!key || target[0] != '/')
        return fault_set(&exchange->fault, -ENOENT, "no sandbox is at this address");
    if (!is_in_path && key != host) {
        buffer_format(&exchange->headers, "Location:/%s%s\n", exchange->token, target);
        exchange->endpoint.begin = redirect;
    }
    target += is_in_path ? 1 + BOX_KEY_DIGITS : 0;
    buffer_format(&exchange->kept, "%s %s%s HTTP/1.0\r\n", method, target[0] == '/' ? "" : "/",
                  target);
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &exchange->kept);
    if (is_in_path) {
        json_object_set_new(exchange->parameters, "prefix", json_sprintf("/%s", exchange->token));
        buffer_format(&exchange->kept, "X-Forwarded-Prefix: %s\r\n", prefix_of(exchange));
    }
    return request_check_size(exchange, request_body_size(connection));
}
