#include "gateway/server.h"

#include <poll.h>
#include <sys/resource.h>

#include "gateway/http_request.h"

#define CONNECTIONS_MAX 16384
#define DESCRIPTORS_SPARE ((rlim_t)256)
#define CONNECTION_BUFFER_BYTES (64 * KIB)
#define IDLE_S_MAX 60

struct server {
    http_context_t context;
    http_listener_t listeners[LISTENER_COUNT];
    mailbox_t *finished;
};

/* Keeps libmicrohttpd from decoding a URL. An escaped slash does not separate two segments of a
 * path, so api/endpoints.c splits the path first and then decodes each segment. */
static size_t leave_escaped(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    return strlen(text);
}

static int start_listener(server_t *self, int which, const server_options_t *options,
                          fault_t *fault)
{
    http_listener_t *listener = &self->listeners[which];
    *listener = (http_listener_t){&self->context, which == LISTENER_BOXES};
    if (options->listener_fds[which] < 0)
        return 0;
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    rlim_t connections =
        MIN(MAX(descriptors.rlim_cur, 2 * DESCRIPTORS_SPARE) - DESCRIPTORS_SPARE, CONNECTIONS_MAX) /
        (listener->is_for_boxes ? 4 : 1);
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END},
    };
    listener->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (options->certificate ? MHD_USE_TLS : 0), 0,
        NULL, NULL, http_request_on_data, listener, MHD_OPTION_LISTEN_SOCKET,
        options->listener_fds[which], MHD_OPTION_URI_LOG_CALLBACK, http_request_on_target, listener,
        MHD_OPTION_NOTIFY_COMPLETED, http_request_on_end, listener, MHD_OPTION_UNESCAPE_CALLBACK,
        leave_escaped, NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)connections,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)CONNECTION_BUFFER_BYTES, MHD_OPTION_ARRAY,
        options->certificate ? tls : &tls[ARRAY_LEN(tls) - 1], MHD_OPTION_END);
    if (listener->daemon)
        return 0;
    return fault_set(fault, -EINVAL, "%s",
                     options->certificate
                         ? "TLS cannot start: REFLEX_TLS_CERT must be a PEM certificate, and its "
                           "own key, with no password, must be in that file or in REFLEX_TLS_KEY"
                         : "libmicrohttpd cannot start");
}

int server_new(const server_options_t *options, server_t **ret_server, fault_t *fault)
{
    server_t *self = memory_new(1, sizeof(*self));
    *self = (server_t){
        {options->settings, .lingering_close = lingering_close_new(), .budget = budget_new()},
        .finished = mailbox_new()};
    if (multiplexer_new(&options->route,
                        (multiplexer_actions_t){http_request_on_reply, http_request_is_connected,
                                                .program = "gateway"},
                        &self->context.multiplexer, fault) < 0 ||
        step_pool_new(&options->route, self->finished, &self->context.step_pool, fault) < 0 ||
        start_listener(self, LISTENER_API, options, fault) < 0 ||
        start_listener(self, LISTENER_BOXES, options, fault) < 0) {
        server_destroy(&self);
        return fault_code(fault);
    }
    *ret_server = self;
    return 0;
}

#define LISTENERS_EACH(listener, self) \
    for (http_listener_t * (listener) = (self)->listeners; \
         (listener) < (self)->listeners + LISTENER_COUNT && (listener)->daemon; (listener)++)

/* Passes on the steps that have finished, and lets libmicrohttpd do all that it can without
 * blocking. "Daemon" is that library's word for its state for one listening socket. */
static void run_daemons(server_t *self)
{
    for (exchange_t *exchange; (exchange = mailbox_take(self->finished));)
        http_request_on_step(exchange);
    self->context.has_resumed = false;
    LISTENERS_EACH(listener, self)
    MHD_run(listener->daemon);
}

void server_destroy(server_t **self_p)
{
    server_t *self = *self_p;
    if (!self)
        return;
    step_pool_destroy(&self->context.step_pool);
    /* Without this, MHD_stop_daemon() would shut down the listening socket, which the next
     * gateway is to inherit. */
    LISTENERS_EACH(listener, self)
    MHD_quiesce_daemon(listener->daemon);
    run_daemons(self);
    multiplexer_destroy(&self->context.multiplexer);
    do
        run_daemons(self);
    while (self->context.has_resumed);
    LISTENERS_EACH(listener, self)
    MHD_stop_daemon(listener->daemon);
    lingering_close_destroy(&self->context.lingering_close);
    budget_destroy(&self->context.budget);
    mailbox_destroy(&self->finished);
    memory_free(self_p);
}

void server_run(server_t *self, int stop_fd)
{
    int fds[3 + LISTENER_COUNT] = {stop_fd, mailbox_fd(self->finished),
                                   lingering_close_fd(self->context.lingering_close)};
    size_t fd_count = 3;
    LISTENERS_EACH(listener, self)
    fds[fd_count++] = MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    while (poll(&(struct pollfd){stop_fd, POLLIN}, 1, 0) <= 0) {
        run_daemons(self);
        int64_t now_ms = clock_ms();
        int64_t timeout_ms =
            MIN(lingering_close_work(self->context.lingering_close, now_ms) - now_ms, WAIT_MS_MAX);
        MHD_UNSIGNED_LONG_LONG daemons_ms;
        LISTENERS_EACH(listener, self)
        if (MHD_get_timeout(listener->daemon, &daemons_ms))
            timeout_ms = MIN(timeout_ms, (int64_t)daemons_ms);
        multiplexer_work(self->context.multiplexer, fds, fd_count,
                         self->context.has_resumed ? 0 : timeout_ms);
    }
}
