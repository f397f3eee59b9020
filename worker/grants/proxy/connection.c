#include "worker/grants/proxy/connection.h"

#include <microhttpd.h>
#include <netinet/in.h>

#include "base/file.h"
#include "worker/grants/proxy/upstream.h"
#include "worker/grants/proxy/wheel_folder.h"

#define CONNECT "CONNECT "
#define HEAD_BYTES_MAX (8 * KIB)
#define BUFFER_BYTES (128 * KIB)
#define PIECE_BYTES (64 * KIB)
#define TLS_HANDSHAKE 0x16
#define MALFORMED "this is a proxy, and that is no request for an HTTP or HTTPS URL"

typedef struct {
    proxy_context_t *context;
    upstream_t *upstream;
    char *origin; /* After CONNECT, this is the start of every request's URL. */
    bool has_closed;

    /* The members below are of the present request. */
    char *uri;
    forwarding_t forwarding;
    struct curl_slist *headers;
} connection_t;

static void connection_free(connection_t *self)
{
    upstream_destroy(&self->upstream);
    target_free(&self->forwarding.target);
    free(self->origin);
    free(self->uri);
}

/* The response's body is `text`, which this frees. */
static struct MHD_Response *response_of(char *text)
{
    CLEANUP(memory_free) char *line = string_format("%s\n", text);
    free(text);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_COPY);
    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain");
    return response;
}

static enum MHD_Result respond(struct MHD_Connection *http, unsigned status,
                               struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_queue_response(http, status, response);
    MHD_destroy_response(response);
    return result;
}

static ssize_t read_body(void *argument, uint64_t position, char *data, size_t size)
{
    (void)position;
    connection_t *self = argument;
    ssize_t got = upstream_receive(self->upstream, data, size);
    if (got < 0)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    return got > 0 ? got : MHD_CONTENT_READER_END_OF_STREAM;
}

static void copy_headers(connection_t *self, bool has_own_body, struct MHD_Response *response)
{
    for (struct curl_header *it = NULL; (it = upstream_next_header(self->upstream, it));) {
        if (!policy_returns_header(&self->forwarding, it->name) ||
            (has_own_body && strcasecmp(it->name, MHD_HTTP_HEADER_LOCATION) != 0))
            continue;
        CLEANUP(buffer_free) buffer_t value = {0};
        buffer_format(&value, "%s", it->value);
        if (self->forwarding.has_secrets)
            policy_mask(&self->context->policy, &value, 0);
        MHD_add_response_header(response, it->name, value.data);
    }
}

static enum MHD_Result respond_from_server(connection_t *self, struct MHD_Connection *http)
{
    response_head_t head;
    char *failure = upstream_await(self->upstream, &head);
    if (failure)
        return respond(http, MHD_HTTP_BAD_GATEWAY, response_of(failure));
    const char *host = self->forwarding.target.host;
    if (head.status >= MHD_HTTP_INTERNAL_SERVER_ERROR ||
        head.status == MHD_HTTP_TOO_MANY_REQUESTS || head.status == MHD_HTTP_UNAUTHORIZED)
        self->context->has_met_outage = true;
    if (head.status == MHD_HTTP_UNAUTHORIZED && self->context->policy.indexes)
        free(proxy_context_warn(
            self->context,
            string_format(self->forwarding.has_secrets
                              ? "%s refused the worker's credentials; renew them on the worker"
                              : "%s wants credentials, and the worker has none for that URL",
                          host)));
    struct MHD_Response *response =
        head.is_withheld ? response_of(string_format("%s answered %u", host, head.status))
                         : MHD_create_response_from_callback(head.size < 0 ? MHD_SIZE_UNKNOWN
                                                                           : (uint64_t)head.size,
                                                             PIECE_BYTES, read_body, self, NULL);
    if (response)
        copy_headers(self, head.is_withheld, response);
    return respond(http, head.status, response);
}

static enum MHD_Result answer(connection_t *self, struct MHD_Connection *http, const char *method)
{
    const target_t *target = &self->forwarding.target;
    const json_t *folders = json_object_get(self->context->policy.indexes, "folders");
    switch (self->forwarding.decision) {
    case DECISION_FORWARD:
        return respond_from_server(self, http);
    case DECISION_WHEELS: {
        struct MHD_Response *found = wheel_folder_respond(folders, target->path);
        return respond(http, found ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                       found ? found : response_of(string_format("there is no such package")));
    }
    case DECISION_UNLISTED:
        return respond(http, MHD_HTTP_FORBIDDEN,
                       response_of(proxy_context_refuse(self->context, target)));
    case DECISION_NOT_A_DOWNLOAD: {
        char *text = string_format("a set-up may only download, so its %.16s to %s was refused",
                                   method, target->host);
        return respond(http, MHD_HTTP_FORBIDDEN,
                       response_of(proxy_context_warn(self->context, text)));
    }
    default:
        return respond(http, MHD_HTTP_BAD_REQUEST, response_of(string_format(MALFORMED)));
    }
}

static enum MHD_Result add_header(void *argument, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    connection_t *self = argument;
    if (value && policy_sends_header(&self->context->policy, &self->forwarding, name, value)) {
        /* libcurl takes "NAME;" for a header with no value. */
        CLEANUP(memory_free)
        char *line = string_format("%s%s%s", name, value[0] ? ": " : ";", value);
        self->headers = curl_slist_append(self->headers, line);
    }
    return MHD_YES;
}

static const char *header_of(struct MHD_Connection *http, const char *name)
{
    return MHD_lookup_connection_value(http, MHD_HEADER_KIND, name);
}

/* A set-up's download loses any body that it has. */
static int64_t body_size(const connection_t *self, struct MHD_Connection *http, const char *method)
{
    const char *length = header_of(http, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (string_is(method, "HEAD") || (self->context->policy.indexes && string_is(method, "GET")))
        return BODY_NONE;
    if (header_of(http, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return BODY_SIZE_UNKNOWN;
    return length ? MAX(strtoll(length, NULL, 10), 0) : BODY_NONE;
}

static void begin(connection_t *self, struct MHD_Connection *http, const char *method)
{
    bool is_relative = self->origin && self->uri[0] == '/';
    CLEANUP(memory_free)
    char *url = string_format("%s%s", is_relative ? self->origin : "", self->uri);
    target_free(&self->forwarding.target);
    policy_decide(&self->context->policy, method, url,
                  header_of(http, MHD_HTTP_HEADER_CONTENT_TYPE), &self->forwarding);
    if (self->forwarding.decision != DECISION_FORWARD)
        return;
    self->headers = NULL;
    MHD_get_connection_values(http, MHD_HEADER_KIND, add_header, self);
    upstream_begin(self->upstream, &self->forwarding, method, self->headers,
                   body_size(self, http, method));
}

/* libmicrohttpd calls this for a request's head, for each piece of its body, and at its end. */
static enum MHD_Result handle(void *argument, struct MHD_Connection *http, const char *path,
                              const char *method, const char *version, const char *piece,
                              size_t *piece_size, void **has_begun)
{
    (void)path, (void)version;
    connection_t *self = argument;
    if (!*has_begun) {
        *has_begun = self;
        begin(self, http, method);
        return MHD_YES;
    }
    if (*piece_size == 0)
        return answer(self, http, method);
    if (self->forwarding.decision == DECISION_FORWARD)
        upstream_send(self->upstream, (bytes_t){piece, *piece_size});
    *piece_size = 0;
    return MHD_YES;
}

/* Only this callback is given the request's target as it was written. */
static void *note_uri(void *argument, const char *uri, struct MHD_Connection *http)
{
    (void)http;
    connection_t *self = argument;
    free(self->uri);
    self->uri = bytes_string(bytes_of(uri));
    return NULL;
}

static void note_closing(void *argument, struct MHD_Connection *http, void **unused,
                         enum MHD_ConnectionNotificationCode event)
{
    (void)http, (void)unused;
    connection_t *self = argument;
    self->has_closed = event == MHD_CONNECTION_NOTIFY_CLOSED;
}

/* Each connection has a server of its own, so that its callbacks may block. Without a
 * `certificate`, the requests are plain HTTP. */
static void serve_requests(connection_t *self, int fd, char *certificate)
{
    struct MHD_OptionItem tls[3] = {{MHD_OPTION_END}};
    if (certificate) {
        tls[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, certificate};
        tls[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0,
                                         (void *)authority_server_key(self->context->authority)};
    }
    struct MHD_Daemon *server = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | (certificate ? MHD_USE_TLS : 0), 0, NULL, NULL,
        handle, self, MHD_OPTION_URI_LOG_CALLBACK, note_uri, self, MHD_OPTION_NOTIFY_CONNECTION,
        note_closing, self, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)BUFFER_BYTES,
        MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    if (!server)
        return;
    struct sockaddr_in peer = {.sin_family = AF_INET};
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0); /* The server closes this. */
    if (copy >= 0 && MHD_add_connection(server, copy, (struct sockaddr *)&peer, sizeof(peer)))
        while (!self->has_closed && MHD_run_wait(server, -1))
            continue;
    MHD_stop_daemon(server);
}

void proxy_connection_refuse(int fd, unsigned status, char *text)
{
    CLEANUP(memory_free)
    char *response =
        string_format("HTTP/1.1 %u %s\r\nContent-Length: %zu\r\nConnection: close\r\n"
                      "Content-Type: text/plain\r\n\r\n%s\n",
                      status, MHD_get_reason_phrase_for(status), strlen(text) + 1, text);
    send(fd, response, strlen(response), MSG_DONTWAIT | MSG_NOSIGNAL);
    free(text);
}

/* Reads up to the empty line, a byte at a time, since what follows belongs to the tunnel. */
static bool read_head(int fd, buffer_t *head)
{
    size_t line_size = 0;
    for (char byte; head->size < HEAD_BYTES_MAX && recv(fd, &byte, 1, 0) == 1;) {
        if (byte == '\n' && line_size == 0)
            return true;
        line_size = byte == '\n' ? 0 : line_size + (byte != '\r');
        buffer_append(head, &byte, 1);
    }
    return false;
}

static bool accept_connect(int fd)
{
    return fd_write_all(fd, bytes_of("HTTP/1.1 200 OK\r\n\r\n")) == 0;
}

static void intercept(connection_t *self, int fd, const target_t *target)
{
    unsigned char first;
    if (!accept_connect(fd) || recv(fd, &first, 1, MSG_PEEK) != 1)
        return;
    bool is_tls = first == TLS_HANDSHAKE;
    self->origin = string_format("http%s://%s:%d", is_tls ? "s" : "", target->host, target->port);
    CLEANUP(memory_free)
    char *certificate = is_tls ? authority_issue(self->context->authority, target->host) : NULL;
    if (certificate || !is_tls)
        serve_requests(self, fd, certificate);
}

static void tunnel(connection_t *self, int fd, const target_t *target)
{
    char *failure = upstream_connect(self->upstream, target);
    if (failure)
        proxy_connection_refuse(fd, MHD_HTTP_BAD_GATEWAY, failure);
    else if (accept_connect(fd))
        upstream_relay(self->upstream, fd);
}

void proxy_connection_serve(proxy_context_t *context, int fd)
{
    CLEANUP(connection_free) connection_t self = {context, upstream_new(context)};
    char start[sizeof(CONNECT)] = {0};
    if (recv(fd, start, strlen(CONNECT), MSG_PEEK | MSG_WAITALL) <= 0)
        return;
    CLEANUP(buffer_free) buffer_t head = {0};
    CLEANUP(target_free) target_t target = {0};
    if (!string_is(start, CONNECT))
        serve_requests(&self, fd, NULL);
    else if (!read_head(fd, &head) || !target_parse_connect(&target, buffer_bytes(&head)))
        proxy_connection_refuse(fd, MHD_HTTP_BAD_REQUEST, string_format(MALFORMED));
    else if (!policy_admits_connect(&context->policy, &target))
        proxy_connection_refuse(fd, MHD_HTTP_FORBIDDEN, proxy_context_refuse(context, &target));
    else if (context->authority)
        intercept(&self, fd, &target);
    else
        tunnel(&self, fd, &target);
}
