/* While the crew or the relay has an exchange, its connection is suspended. libmicrohttpd ends no
 * such connection, so an exchange is freed only when it is ours. */
#include "gateway/server.h"

#include <poll.h>
#include <sys/resource.h>

#include "gateway/api/arguments.h"
#include "gateway/api/endpoints.h"
#include "gateway/budget.h"
#include "gateway/crew.h"
#include "gateway/linger.h"
#include "gateway/request.h"

#define CONNECTIONS_MAX 16384
#define DESCRIPTORS_SPARE ((rlim_t)256)
#define CONNECTION_BUFFER_BYTES (64 * KIB)
#define IDLE_S_MAX 60
/* Of a tar stream, for one step. */
#define WINDOW_BYTES (2 * MIB)
/* No answer can be given during a body. After a refusal, the rest is thrown away for this long. */
#define DISCARD_MS_MAX 10000

struct server {
    const settings_t *settings;
    struct MHD_Daemon *daemon;
    relay_t *relay;
    crew_t *crew;
    linger_t *linger;
    mailbox_t *finished;
    budget_t *budget;
    bool has_resumed; /* some connection, since libmicrohttpd last ran */
};

typedef struct {
    exchange_t exchange; /* first, so that one is the other */
    server_t *server;
    struct MHD_Connection *connection;
    bool is_past_headers, is_suspended, must_linger;
    bool is_vetted; /* a broker has accepted its token */
    bool is_vetting, has_had_effect;
    want_t want_once_vetted;
    int64_t body_bytes, discard_until_ms;
    size_t held_bytes, sent_bytes;
} visit_t;

static void suspend(visit_t *visit)
{
    if (!visit->is_suspended)
        MHD_suspend_connection(visit->connection);
    visit->is_suspended = true;
}

static void resume(visit_t *visit)
{
    if (!visit->is_suspended)
        return;
    MHD_resume_connection(visit->connection);
    visit->is_suspended = false;
    visit->server->has_resumed = true;
}

static void run_step(visit_t *visit, step_t *step)
{
    suspend(visit);
    visit->exchange.next = step;
    if (visit->server->crew) {
        crew_submit(visit->server->crew, &visit->exchange);
    } else {
        visit->exchange.fault.code = -EINTR;
        exchange_fail(&visit->exchange);
        resume(visit);
    }
}

/* Counts what it holds, and refuses it if that is too much now. What has had its effect is not
 * refused, since a client would take that for leave to send it again. */
static int charge(visit_t *visit)
{
    exchange_t *exchange = &visit->exchange;
    fault_t why;
    if (budget_change(visit->server->budget, exchange->token, &visit->held_bytes,
                      exchange_size(exchange), &why) == 0 ||
        visit->has_had_effect)
        return 0;
    exchange->fault = why;
    return fault_code(&why);
}

static void fail(visit_t *visit)
{
    exchange_fail(&visit->exchange);
    charge(visit);
}

static bool must_be_vetted(const visit_t *visit)
{
    const exchange_t *exchange = &visit->exchange;
    int64_t body_bytes = request_body_size(visit->connection);
    if (visit->is_vetted || endpoint_is_open(&exchange->endpoint) || !visit->server->crew)
        return false;
    if (exchange->want == WANT_BODY)
        return body_bytes < 0 || body_bytes > BUDGET_SMALL_BYTES;
    return exchange->want == WANT_ANSWER && exchange->status != MHD_HTTP_UNAUTHORIZED &&
           exchange->status < MHD_HTTP_TOO_MANY_REQUESTS;
}

/* Sees to what the exchange wants. Most tokens are checked by the operation that they come with;
 * where there is none yet, a broker is asked first who is calling. */
static void proceed(visit_t *visit)
{
    exchange_t *exchange = &visit->exchange;
    if (charge(visit) < 0)
        fail(visit);
    if (must_be_vetted(visit)) {
        visit->is_vetting = true;
        visit->want_once_vetted = exchange->want;
        exchange_ask(exchange, OP_session_show, NULL, NULL);
    }
    if (exchange->want == WANT_REPLY) {
        suspend(visit);
        relay_take(visit->server->relay, &exchange->errand);
    } else {
        resume(visit);
    }
}

static void on_errand(void *context, errand_t *errand)
{
    (void)context;
    visit_t *visit = (visit_t *)errand;
    exchange_t *exchange = &visit->exchange;
    bool was_vetting = visit->is_vetting;
    visit->is_vetting = false;
    visit->is_vetted |= errand->reply || was_vetting;
    visit->has_had_effect |= errand->reply && operations[errand->op].flags & REMEMBERED;
    if (!errand->reply) {
        exchange->fault = errand->fault;
        exchange->retry_after_ms = errand->retry_after_ms;
    }
    if (errand->reply && was_vetting) {
        exchange->want = visit->want_once_vetted;
        proceed(visit);
    } else if (errand->reply && charge(visit) == 0) {
        run_step(visit, exchange->next);
    } else if (exchange->on_fault) {
        run_step(visit, exchange->on_fault);
    } else {
        fail(visit);
        proceed(visit);
    }
}

static int socket_of(const visit_t *visit)
{
    return MHD_get_connection_info(visit->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

static bool is_still_there(void *context, errand_t *errand)
{
    (void)context;
    return poll(&(struct pollfd){socket_of((visit_t *)errand), POLLRDHUP}, 1, 0) <= 0;
}

static ssize_t give_stream(void *context, uint64_t position, char *data, size_t size_max)
{
    (void)position;
    visit_t *visit = context;
    exchange_t *exchange = &visit->exchange;
    if (visit->is_suspended)
        return 0;
    if (exchange->status != MHD_HTTP_OK)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    bytes_t part = bytes_slice(buffer_bytes(&exchange->out), visit->sent_bytes, size_max);
    if (part.size > 0) {
        memcpy(data, part.data, part.size);
        visit->sent_bytes += part.size;
        return (ssize_t)part.size;
    }
    if (!exchange->next)
        return MHD_CONTENT_READER_END_OF_STREAM;
    buffer_free(&exchange->out);
    visit->sent_bytes = 0;
    run_step(visit, exchange->next);
    return 0;
}

static enum MHD_Result respond(visit_t *visit)
{
    exchange_t *exchange = &visit->exchange;
    return request_respond(
        visit->connection, exchange,
        exchange->next ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BUDGET_SMALL_BYTES,
                                                           give_stream, visit, NULL)
                       : MHD_create_response_from_buffer(exchange->out.size, exchange->out.data,
                                                         MHD_RESPMEM_PERSISTENT));
}

static int begin(exchange_t *exchange)
{
    return arguments_read(exchange, client_chunks(exchange->client)) < 0
               ? fault_code(&exchange->fault)
               : exchange->endpoint.begin(exchange);
}

static enum MHD_Result take_piece(visit_t *visit, bytes_t piece)
{
    exchange_t *exchange = &visit->exchange;
    if (exchange->want != WANT_BODY) {
        if (!visit->discard_until_ms)
            visit->discard_until_ms = clock_ms() + DISCARD_MS_MAX;
        return clock_ms() < visit->discard_until_ms;
    }
    visit->body_bytes += (int64_t)piece.size;
    if (!endpoint_is_open(&exchange->endpoint))
        buffer_add(&exchange->body, piece);
    if (request_check_size(exchange, visit->body_bytes) < 0 || charge(visit) < 0)
        fail(visit);
    else if (exchange->endpoint.take_window && exchange->body.size >= WINDOW_BYTES)
        run_step(visit, exchange->endpoint.take_window);
    return MHD_YES;
}

/* Called for the headers, for each piece of the body, and at its end; and again after a resume. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **visit_p)
{
    (void)version;
    visit_t *visit = *visit_p;
    if (!visit) {
        visit = *visit_p = memory_new(1, sizeof(*visit));
        *visit = (visit_t){{.settings = ((server_t *)server)->settings}, server, connection};
        if (request_open(connection, method, url, &visit->exchange) < 0)
            fail(visit);
        proceed(visit);
    }
    if (visit->is_suspended)
        return MHD_YES;
    exchange_t *exchange = &visit->exchange;
    if (!visit->is_past_headers) {
        visit->is_past_headers = true;
        visit->must_linger = exchange->want == WANT_ANSWER && request_body_size(connection) != 0;
        return visit->must_linger ? respond(visit) : MHD_YES;
    }
    if (*size > 0) {
        bytes_t piece = {data, *size};
        *size = 0;
        return take_piece(visit, piece);
    }
    if (exchange->want == WANT_ANSWER)
        return respond(visit);
    run_step(visit, begin);
    return MHD_YES;
}

static void on_end(void *context, struct MHD_Connection *connection, void **visit_p,
                   enum MHD_RequestTerminationCode why)
{
    (void)connection, (void)why;
    server_t *self = context;
    visit_t *visit = *visit_p;
    if (!visit)
        return;
    assert(!visit->is_suspended);
    if (visit->must_linger)
        linger_add(self->linger, socket_of(visit));
    budget_change(self->budget, visit->exchange.token, &visit->held_bytes, 0, NULL);
    exchange_free(&visit->exchange);
    memory_free(visit_p);
}

/* An escaped slash is no end of a path's part, so each is decoded only once they are apart. */
static size_t leave_escaped(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    return strlen(text);
}

static int start_daemon(server_t *self, const server_options_t *options, fault_t *fault)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    rlim_t connections =
        MIN(MAX(descriptors.rlim_cur, 2 * DESCRIPTORS_SPARE) - DESCRIPTORS_SPARE, CONNECTIONS_MAX);
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END},
    };
    self->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (options->certificate ? MHD_USE_TLS : 0), 0,
        NULL, NULL, on_request, self, MHD_OPTION_LISTEN_SOCKET, options->listener_fd,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, self, MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped,
        NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)connections, MHD_OPTION_CONNECTION_TIMEOUT,
        IDLE_S_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BUFFER_BYTES,
        MHD_OPTION_ARRAY, options->certificate ? tls : &tls[ARRAY_LEN(tls) - 1], MHD_OPTION_END);
    if (self->daemon)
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
    *self = (server_t){options->settings, .linger = linger_new(), .finished = mailbox_new(),
                       .budget = budget_new()};
    if (relay_new(&options->route, (relay_actions_t){on_errand, is_still_there}, &self->relay,
                  fault) < 0 ||
        crew_new(&options->route, self->finished, &self->crew, fault) < 0 ||
        start_daemon(self, options, fault) < 0) {
        server_destroy(&self);
        return fault_code(fault);
    }
    *ret_server = self;
    return 0;
}

static void run_daemon(server_t *self)
{
    for (exchange_t *exchange; (exchange = mailbox_take(self->finished));)
        proceed((visit_t *)exchange);
    self->has_resumed = false;
    MHD_run(self->daemon);
}

void server_destroy(server_t **self_p)
{
    server_t *self = *self_p;
    if (!self)
        return;
    crew_destroy(&self->crew);
    if (self->daemon) {
        /* Or else it would shut the socket down, for the next gateway too. */
        MHD_quiesce_daemon(self->daemon);
        run_daemon(self);
    }
    relay_destroy(&self->relay);
    if (self->daemon) {
        do
            run_daemon(self);
        while (self->has_resumed);
        MHD_stop_daemon(self->daemon);
    }
    linger_destroy(&self->linger);
    budget_destroy(&self->budget);
    mailbox_destroy(&self->finished);
    memory_free(self_p);
}

void server_run(server_t *self, int stop_fd)
{
    int fds[] = {stop_fd, mailbox_fd(self->finished), linger_fd(self->linger),
                 MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd};
    while (poll(&(struct pollfd){stop_fd, POLLIN}, 1, 0) <= 0) {
        run_daemon(self);
        int64_t now_ms = clock_ms();
        int64_t timeout_ms = MIN(linger_work(self->linger, now_ms) - now_ms, WAIT_MS_MAX);
        MHD_UNSIGNED_LONG_LONG daemons_ms;
        if (MHD_get_timeout(self->daemon, &daemons_ms))
            timeout_ms = MIN(timeout_ms, (int64_t)daemons_ms);
        relay_work(self->relay, fds, ARRAY_LEN(fds), self->has_resumed ? 0 : timeout_ms);
    }
}
