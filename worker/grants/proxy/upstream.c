#include "worker/grants/proxy/upstream.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>

#include "base/file.h"
#include "transfer/transfer.h"

#define CONNECT_S_MAX 30L
#define POLL_MS 1000
/* A server that keeps a request waiting this long counts as down. pip gives up after 15 s. */
#define SILENCE_MS 10000
#define PIECE_BYTES (64 * KIB)
#define STATUS_FIRST_FINAL 200
#define STATUS_FIRST_REDIRECT 300
#define STATUS_FIRST_ERROR 400

struct upstream {
    proxy_context_t *context;
    CURLM *multi;
    CURL *curl;

    /* The members below are of the present request. */
    const target_t *target;
    const forwarding_t *forwarding; /* A tunnel has none. */
    bool masks_body;
    bool shows_proxy_password; /* The worker's own proxy reads the request, and may quote it. */
    struct curl_slist *headers;
    reach_t refused; /* Why an address of the host was not tried. */
    bytes_t unsent;
    bool is_sent, has_head, has_ended;
    CURLcode result;
    buffer_t received;
    size_t passed; /* The cell has been given this many bytes at the start of `received`. */
    size_t held;   /* This many bytes at the end of `received` may be the start of a secret. */
};

upstream_t *upstream_new(proxy_context_t *context)
{
    upstream_t *self = memory_new(1, sizeof(*self));
    *self = (upstream_t){context, curl_multi_init()};
    return self;
}

static void end_request(upstream_t *self)
{
    if (self->curl)
        curl_multi_remove_handle(self->multi, self->curl);
    curl_easy_cleanup(self->curl);
    curl_slist_free_all(self->headers);
    buffer_free(&self->received);
    *self = (upstream_t){self->context, self->multi};
}

void upstream_destroy(upstream_t **self_p)
{
    if (!*self_p)
        return;
    end_request(*self_p);
    curl_multi_cleanup((*self_p)->multi);
    memory_free(self_p);
}

static bool is_own_address(struct sockaddr_in address)
{
    address.sin_port = 0;
    CLEANUP(fd_close) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
}

static reach_t reach_of(const upstream_t *self, const struct sockaddr *to)
{
    struct sockaddr_in address;
    memcpy(&address, to, sizeof(address));
    return to->sa_family != AF_INET || is_own_address(address)
               ? REACH_NEVER
               : networks_reach(self->context->private_networks, address.sin_addr.s_addr);
}

/* Whoever owns a granted name can point it anywhere, so its addresses are held to the rules of a
 * run with the network. */
static curl_socket_t open_guarded(void *argument, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)purpose;
    upstream_t *self = argument;
    struct sockaddr_in address;
    memcpy(&address, &to->addr, sizeof(address));
    /* An address with another port than the target's is the worker's own proxy. */
    reach_t reach =
        ntohs(address.sin_port) == self->target->port ? reach_of(self, &to->addr) : REACH_OPEN;
    if (reach == REACH_OPEN)
        return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    self->refused = reach;
    return CURL_SOCKET_BAD;
}

/* The worker's own proxy hides the host's address from open_guarded(), so the name is looked up
 * here. A name that only that proxy can resolve is left to it. */
static reach_t reach_by_name(const upstream_t *self)
{
    if (self->target->host[0] == '[')
        return REACH_NEVER;
    struct addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(self->target->host, NULL, &wanted, &found) != 0)
        return REACH_OPEN;
    reach_t reach = REACH_OPEN;
    for (const struct addrinfo *it = found; it && reach == REACH_OPEN; it = it->ai_next)
        reach = reach_of(self, it->ai_addr);
    freeaddrinfo(found);
    return reach;
}

/* An operator who grants `localhost` or an address means just that. An index that is named in full
 * may be private too, but anyone may own a name under a wildcard. A reflex's hosts were written by
 * its author, so only the worker's own list exempts one. */
static bool needs_guard(const upstream_t *self)
{
    const char *host = self->target->host;
    if (self->context->reflex)
        return !host_list_names(self->context->private_hosts, host, self->target->port);
    const policy_t *policy = &self->context->policy;
    bool is_index =
        policy->indexes && host_list_names(buffer_bytes(&policy->hosts), host, self->target->port);
    return !is_index && !string_is(host, "localhost") && host[0] != '[' &&
           inet_pton(AF_INET, host, &(struct in_addr){0}) != 1;
}

/* Returns the worker's own proxy for the target, or "". libcurl applies `no_proxy` by itself, but
 * would ignore HTTP_PROXY, and would not know that a tunnel counts as HTTPS. */
static const char *own_proxy(const target_t *target)
{
    static const char *const names[][4] = {
        {"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"},
        {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}};
    transfer_url_t parts;
    if (transfer_check_url("", target->url, "http", &parts, &(fault_t){0}) == 0 &&
        parts.is_loopback)
        return "";
    for (size_t i = 0; i < ARRAY_LEN(names[0]); i++) {
        const char *proxy = getenv(names[target->is_tls][i]);
        if (proxy && proxy[0])
            return proxy;
    }
    return "";
}

/* OpenSSL reads a folder's certificates as it needs them, whereas parsing the system's bundle would
 * cost each connection tens of milliseconds. */
static void trust_workers_certificates(upstream_t *self)
{
    const json_t *indexes = self->context->certificates;
    const char *folder = json_string_value(json_object_get(indexes, "certificate_folder"));
    const json_t *others = json_object_get(indexes, "certificates");
    struct curl_blob blob = {(void *)json_string_value(others), json_string_length(others)};
    if (!folder)
        return;
    curl_easy_setopt(self->curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(self->curl, CURLOPT_CAPATH, folder);
    curl_easy_setopt(self->curl, CURLOPT_PROXY_CAINFO, NULL);
    curl_easy_setopt(self->curl, CURLOPT_PROXY_CAPATH, folder);
    if (blob.len > 0) {
        curl_easy_setopt(self->curl, CURLOPT_CAINFO_BLOB, &blob);
        curl_easy_setopt(self->curl, CURLOPT_PROXY_CAINFO_BLOB, &blob);
    }
}

static void prepare(upstream_t *self, const target_t *target, const char *url)
{
    end_request(self);
    self->target = target;
    self->curl = curl_easy_init();
    const char *proxy = own_proxy(target);
    self->shows_proxy_password = !target->is_tls && strchr(proxy, '@');
    curl_easy_setopt(self->curl, CURLOPT_URL, url);
    curl_easy_setopt(self->curl, CURLOPT_PROXY, proxy);
    curl_easy_setopt(self->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(self->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_S_MAX);
    curl_easy_setopt(self->curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(self->curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    trust_workers_certificates(self);
    if (needs_guard(self)) {
        curl_easy_setopt(self->curl, CURLOPT_IPRESOLVE, (long)CURL_IPRESOLVE_V4);
        curl_easy_setopt(self->curl, CURLOPT_OPENSOCKETFUNCTION, open_guarded);
        curl_easy_setopt(self->curl, CURLOPT_OPENSOCKETDATA, self);
        if (self->context->reflex && proxy[0])
            self->refused = reach_by_name(self);
    }
}

static void start(upstream_t *self)
{
    if (self->refused != REACH_OPEN || curl_multi_add_handle(self->multi, self->curl) != CURLM_OK) {
        self->has_ended = true;
        self->result = CURLE_FAILED_INIT;
    }
}

/* Lets libcurl work until the condition holds, or the transfer has ended. */
static void drive_until(upstream_t *self, bool (*holds)(const upstream_t *))
{
    for (int64_t since_ms = clock_ms(); !self->has_ended && !holds(self);) {
        if (clock_ms() - since_ms >= SILENCE_MS)
            self->context->has_met_outage = true;
        int count;
        struct curl_waitfd stop = {self->context->stop_fd, CURL_WAIT_POLLIN};
        CURLMcode code = curl_multi_perform(self->multi, &count);
        const CURLMsg *message = curl_multi_info_read(self->multi, &count);
        if (code == CURLM_OK && !message && !holds(self))
            code = curl_multi_poll(self->multi, &stop, 1, POLL_MS, NULL);
        self->has_ended = message || code != CURLM_OK || stop.revents;
        self->result = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
    }
}

static size_t give_body(char *data, size_t size, size_t count, void *argument)
{
    upstream_t *self = argument;
    bytes_t piece = bytes_slice(self->unsent, 0, size * count);
    if (piece.size == 0)
        return self->is_sent ? 0 : CURL_READFUNC_PAUSE;
    memcpy(data, piece.data, piece.size);
    self->unsent = bytes_slice(self->unsent, piece.size, SIZE_MAX);
    return piece.size;
}

static long status_of(const upstream_t *self)
{
    long status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t note_head(const char *line, size_t size, size_t count, void *argument)
{
    upstream_t *self = argument;
    if ((line[0] == '\r' || line[0] == '\n') && status_of(self) >= STATUS_FIRST_FINAL) {
        const char *content_type = NULL;
        curl_easy_getinfo(self->curl, CURLINFO_CONTENT_TYPE, &content_type);
        self->masks_body = policy_masks_body(self->forwarding, content_type);
        self->has_head = true;
    }
    return size * count;
}

static size_t take_body(const char *data, size_t size, size_t count, void *argument)
{
    upstream_t *self = argument;
    size_t masked = self->received.size - self->held;
    buffer_append(&self->received, data, size * count);
    if (self->masks_body)
        self->held = policy_mask(&self->context->policy, &self->received, masked);
    return size * count;
}

void upstream_begin(upstream_t *self, const forwarding_t *forwarding, const char *method,
                    struct curl_slist *headers, int64_t body_size)
{
    prepare(self, &forwarding->target, forwarding->target.url);
    self->forwarding = forwarding;
    self->headers = curl_slist_append(headers, "Expect:");
    if (forwarding->authorization) {
        CLEANUP(memory_free)
        char *line = string_format("Authorization: %s", forwarding->authorization);
        self->headers = curl_slist_append(self->headers, line);
    }
    if (string_is(method, "HEAD")) {
        curl_easy_setopt(self->curl, CURLOPT_NOBODY, 1L);
    } else if (body_size != BODY_NONE) {
        curl_easy_setopt(self->curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(self->curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)body_size);
    }
    self->is_sent = body_size == BODY_NONE;
    curl_easy_setopt(self->curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(self->curl, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(self->curl, CURLOPT_BUFFERSIZE, (long)PIECE_BYTES);
    curl_easy_setopt(self->curl, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(self->curl, CURLOPT_READDATA, self);
    curl_easy_setopt(self->curl, CURLOPT_HEADERFUNCTION, note_head);
    curl_easy_setopt(self->curl, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(self->curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(self->curl, CURLOPT_WRITEDATA, self);
    start(self);
}

static bool has_head(const upstream_t *self)
{
    return self->has_head;
}

static bool has_taken_piece(const upstream_t *self)
{
    return self->unsent.size == 0 || self->has_head;
}

/* A server that has begun to answer gets no more of the body. */
void upstream_send(upstream_t *self, bytes_t piece)
{
    if (self->is_sent || self->has_head || self->has_ended)
        return;
    self->unsent = piece;
    curl_easy_pause(self->curl, CURLPAUSE_CONT);
    drive_until(self, has_taken_piece);
    self->unsent = BYTES_NONE;
}

/* The words are libcurl's fixed ones, since its detailed messages may quote a URL. */
static char *explain_failure(upstream_t *self)
{
    const char *cause = curl_easy_strerror(self->result), *advice = "";
    long tunnel_status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    if (self->refused != REACH_OPEN && self->context->reflex)
        return proxy_context_lack(
            self->context,
            string_format("the reflex may not reach %s:%d, whose address is not public; an "
                          "operator can list it in the worker's REFLEX_PRIVATE_HOSTS",
                          self->target->host, self->target->port));
    if (self->refused == REACH_PRIVATE)
        cause = "its address is private", advice = "; list it in REFLEX_PRIVATE_NETWORKS";
    else if (self->refused == REACH_NEVER)
        cause = "its address is the worker's own, link-local or multicast";
    else if (tunnel_status >= STATUS_FIRST_REDIRECT)
        cause = "the worker's own proxy refused it", advice = "; see its https_proxy";
    else if (self->result == CURLE_PEER_FAILED_VERIFICATION)
        cause = "its certificate is not trusted", advice = "; name its authority in SSL_CERT_FILE";
    char *text = string_format("the worker could not reach %s:%d: %s%s", self->target->host,
                               self->target->port, cause, advice);
    bool has_stopped = self->result == CURLE_ABORTED_BY_CALLBACK;
    if (!has_stopped)
        self->context->has_met_outage = true;
    return has_stopped ? text : proxy_context_warn(self->context, text);
}

char *upstream_await(upstream_t *self, response_head_t *ret_head)
{
    if (!self->is_sent && !self->has_ended) {
        self->is_sent = true;
        curl_easy_pause(self->curl, CURLPAUSE_CONT);
    }
    drive_until(self, has_head);
    if (!self->has_head)
        return explain_failure(self);
    curl_off_t size = BODY_SIZE_UNKNOWN;
    curl_easy_getinfo(self->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    long status = status_of(self);
    *ret_head =
        (response_head_t){status, size,
                          (self->forwarding->has_secrets && status >= STATUS_FIRST_REDIRECT) ||
                              (self->shows_proxy_password && status >= STATUS_FIRST_ERROR)};
    return NULL;
}

struct curl_header *upstream_next_header(upstream_t *self, struct curl_header *previous)
{
    return curl_easy_nextheader(self->curl, CURLH_HEADER, -1, previous);
}

static bool has_piece(const upstream_t *self)
{
    return self->received.size > self->passed + self->held;
}

ssize_t upstream_receive(upstream_t *self, char *data, size_t size)
{
    if (!has_piece(self) && self->passed > 0) {
        buffer_drop_front(&self->received, self->passed);
        self->passed = 0;
    }
    drive_until(self, has_piece);
    if (self->has_ended && self->result == CURLE_OK)
        self->held = 0;
    else if (self->has_ended && self->result != CURLE_ABORTED_BY_CALLBACK)
        self->context->has_met_outage = true;
    size = MIN(size, self->received.size - self->passed - self->held);
    if (size == 0)
        return self->result == CURLE_OK ? 0 : -1;
    memcpy(data, self->received.data + self->passed, size);
    self->passed += size;
    return (ssize_t)size;
}

static bool never(const upstream_t *self)
{
    (void)self;
    return false;
}

char *upstream_connect(upstream_t *self, const target_t *target)
{
    /* With this scheme libcurl leaves TLS to the cell. */
    CLEANUP(memory_free) char *url = string_format("http://%s:%d/", target->host, target->port);
    prepare(self, target, url);
    curl_easy_setopt(self->curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(self->curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    start(self);
    drive_until(self, never);
    return self->result == CURLE_OK ? NULL : explain_failure(self);
}

/* One direction of a tunnel. */
typedef struct {
    buffer_t bytes;
    bool has_ended;
} direction_t;

/* These two move what they can without blocking. They return 1 if anything moved, and -1 if the
 * tunnel has broken. */
static int relay_outward(upstream_t *self, direction_t *way, int cell_fd, int server_fd)
{
    if (way->bytes.size > 0) {
        size_t size = 0;
        CURLcode code = curl_easy_send(self->curl, way->bytes.data, way->bytes.size, &size);
        buffer_drop_front(&way->bytes, size);
        return code == CURLE_OK ? size > 0 : -(code != CURLE_AGAIN);
    }
    if (way->has_ended)
        return 0;
    ssize_t size =
        recv(cell_fd, buffer_reserve(&way->bytes, PIECE_BYTES), PIECE_BYTES, MSG_DONTWAIT);
    if (size < 0)
        return -(errno != EAGAIN);
    buffer_resize(&way->bytes, size);
    if ((way->has_ended = size == 0))
        shutdown(server_fd, SHUT_WR);
    return 1;
}

static int relay_inward(upstream_t *self, direction_t *way, int cell_fd)
{
    if (way->bytes.size > 0) {
        ssize_t size = send(cell_fd, way->bytes.data, way->bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0)
            return -(errno != EAGAIN);
        buffer_drop_front(&way->bytes, size);
        return 1;
    }
    if (way->has_ended)
        return 0;
    size_t size = 0;
    CURLcode code =
        curl_easy_recv(self->curl, buffer_reserve(&way->bytes, PIECE_BYTES), PIECE_BYTES, &size);
    if (code != CURLE_OK)
        return -(code != CURLE_AGAIN);
    buffer_resize(&way->bytes, size);
    if ((way->has_ended = size == 0))
        shutdown(cell_fd, SHUT_WR);
    return 1;
}

/* Says what to wait for on the socket that `from` is read from and `to` is written to. */
static struct pollfd watch(int fd, const direction_t *from, const direction_t *to)
{
    short events = (short)((from->bytes.size || from->has_ended ? 0 : POLLIN) |
                           (to->bytes.size ? POLLOUT : 0));
    return (struct pollfd){events ? fd : -1, events};
}

void upstream_relay(upstream_t *self, int cell_fd)
{
    curl_socket_t server_fd = CURL_SOCKET_BAD;
    curl_easy_getinfo(self->curl, CURLINFO_ACTIVESOCKET, &server_fd);
    direction_t out = {0}, in = {0};
    while (!out.has_ended || !in.has_ended) {
        int outward = relay_outward(self, &out, cell_fd, server_fd);
        int inward = relay_inward(self, &in, cell_fd);
        struct pollfd fds[] = {{self->context->stop_fd, POLLIN},
                               watch(cell_fd, &out, &in),
                               watch(server_fd, &in, &out)};
        if (outward < 0 || inward < 0 ||
            poll(fds, ARRAY_LEN(fds), outward || inward ? 0 : -1) < 0 || fds[0].revents)
            break;
    }
    buffer_free(&out.bytes);
    buffer_free(&in.bytes);
}
