#include "proto/link.h"

#include <czmq.h>

#include "proto/address.h"

/* The link pauses after each round of the list in which no broker answered. */
#define PAUSE_MS_MIN 20
#define PAUSE_MS_MAX 250
#define TURNED_AWAY_PAUSE_MS 2000
/* The time allowed for a connection and its handshake. It doubles after each round of timeouts, in
 * case a broker is merely far away. */
#define CONNECT_MS_MIN 1000
#define CONNECT_MS_MAX 8000
/* This reconnect interval keeps libzmq from retrying by itself. Each retry would be a monitor
 * event, and a link that nobody is waiting on does not read its events. Once too many are unread,
 * the process's one I/O thread blocks. */
#define NEVER_MS (INT_MAX / 2)
#define EVENTS \
    (ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_DISCONNECTED | \
     ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_CONNECTED)

struct link {
    address_t addresses[ADDRESSES_MAX];
    size_t count, current;
    credential_kind_t kind;
    credential_t credential;

    /* Each attempt has a new socket, since libzmq gives up for good on some failed handshakes. */
    zsock_t *socket; /* NULL between attempts */
    zsock_t *monitor;
    /* whether the socket has connected, and whether the handshake is done */
    bool accepted, connected;
    int64_t due_ms;            /* when to start an attempt, or to give up the current one */
    size_t failures, timeouts; /* both counted since a broker was last heard */
    char trouble[512];
};

static void close_socket(link_t *self)
{
    if (self->socket)
        zmq_socket_monitor(zsock_resolve(self->socket), NULL, 0);
    zsock_destroy(&self->monitor);
    zsock_destroy(&self->socket);
    self->accepted = self->connected = false;
}

static void go_to_next(link_t *self, const char *trouble)
{
    close_socket(self);
    if (self->count > 1)
        snprintf(self->trouble, sizeof(self->trouble), "%s (%s)", trouble, link_address(self));
    else
        snprintf(self->trouble, sizeof(self->trouble), "%s", trouble);
    self->current = (self->current + 1) % self->count;
    self->due_ms = clock_ms();
    if (++self->failures % self->count == 0)
        self->due_ms += MIN(PAUSE_MS_MIN * (int64_t)(self->failures / self->count), PAUSE_MS_MAX);
}

static void secure(link_t *self, const address_t *address)
{
    zsock_set_curve_serverkey_bin(self->socket, self->credential.brokers.bytes);
    zsock_set_curve_publickey_bin(self->socket, self->credential.public_key.bytes);
    zsock_set_curve_secretkey_bin(self->socket, self->credential.secret_key.bytes);
    zsock_set_ipv6(self->socket, address_is_ipv6(address));
    zsock_set_tcp_maxrt(self->socket, UNACKNOWLEDGED_MS_MAX);
}

static void start_connecting(link_t *self)
{
    static _Atomic unsigned serial;
    const address_t *address = &self->addresses[self->current];
    CLEANUP(memory_free) char *events = string_format("inproc://link-%u", serial++);
    self->socket = zsock_new(ZMQ_DEALER);
    self->monitor = zsock_new(ZMQ_PAIR);
    self->due_ms =
        clock_ms() + MIN(CONNECT_MS_MIN << MIN(self->timeouts / self->count, 8), CONNECT_MS_MAX);
    if (self->socket && self->monitor) {
        zsock_set_linger(self->socket, 0);
        zsock_set_reconnect_ivl(self->socket, NEVER_MS);
        zsock_set_maxmsgsize(self->socket, MESSAGE_BYTES_MAX);
        if (address_is_tcp(address))
            secure(self, address);
        if (zmq_socket_monitor(zsock_resolve(self->socket), events, EVENTS) == 0 &&
            zsock_connect(self->monitor, "%s", events) == 0 &&
            zsock_connect(self->socket, "%s", address->text) == 0)
            return;
    }
    go_to_next(self, "no socket can be made");
}

int link_new(const route_t *route, link_t **ret_link, fault_t *fault)
{
    CLEANUP(memory_free) link_t *self = memory_new(1, sizeof(*self));
    int count = address_parse_list(route->addresses, self->addresses, fault);
    if (count < 0)
        return fault_wrap(fault, "%s", route->setting);
    for (; self->count < (size_t)count; self->count++)
        if (address_is_tcp(&self->addresses[self->count]) &&
            credential_parse(route->kind, route->credential, &self->credential, fault) < 0)
            return fault_code(fault);
    self->kind = route->kind;
    zsys_init(); /* If the first socket did this, the links' threads would race to do it. */
    *ret_link = self;
    self = NULL;
    return 0;
}

void link_destroy(link_t **self_p)
{
    if (*self_p)
        close_socket(*self_p);
    memory_free(self_p);
}

bool link_send(link_t *self, bytes_t message)
{
    return self->connected &&
           zmq_send(zsock_resolve(self->socket), message.data, message.size, ZMQ_DONTWAIT) >= 0;
}

bool link_move_on(link_t *self)
{
    if (!self->connected || self->count == 1)
        return false;
    go_to_next(self, "the broker does not serve");
    return true;
}

int64_t link_round_ms(const link_t *self)
{
    return (int64_t)(self->count - 1) * CONNECT_MS_MIN;
}

const char *link_address(const link_t *self)
{
    return self->addresses[self->current].text;
}

const char *link_trouble(const link_t *self)
{
    return self->connected || !self->trouble[0] ? NULL : self->trouble;
}

static void handle_monitor_event(link_t *self, link_event_t *event)
{
    socket_event_t report;
    if (!socket_event_receive(zsock_resolve(self->monitor), &report))
        return;
    int kind = report.kind;
    if (kind == ZMQ_EVENT_CONNECTED) {
        self->accepted = true;
    } else if (kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
        self->connected = true;
    } else if (self->connected) {
        event->dropped = true;
        go_to_next(self, "the connection ended");
    } else if (kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH && report.value == HANDSHAKE_UNKNOWN_KEY) {
        event->turned_away = true;
        go_to_next(self, credential_unknown(self->kind));
        self->due_ms += TURNED_AWAY_PAUSE_MS;
    } else if (kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
        event->broker_unavailable = true;
        go_to_next(self, "the broker cannot reach its database");
    } else if (kind == ZMQ_EVENT_DISCONNECTED && address_is_tcp(&self->addresses[self->current])) {
        go_to_next(self, "what listens there hung up; it may not be a broker of the fleet that "
                         "this token or key is from");
    } else {
        go_to_next(self, "no broker listens there");
    }
}

static void handle_deadline(link_t *self, link_event_t *event)
{
    if (self->connected || clock_ms() < self->due_ms)
        return;
    if (!self->socket) {
        start_connecting(self);
    } else {
        self->timeouts++;
        event->broker_unavailable = self->accepted;
        go_to_next(self, "no broker answers");
    }
}

link_event_t link_wait(link_t *self, const int *fds, size_t fd_count, int64_t timeout_ms)
{
    zmq_pollitem_t items[8];
    assert(fd_count + 2 <= ARRAY_LEN(items));
    for (size_t i = 0; i < fd_count; i++)
        items[i] = (zmq_pollitem_t){.fd = fds[i], .events = ZMQ_POLLIN};
    zmq_pollitem_t *socket = &items[fd_count], *monitor = socket + 1;
    *socket = (zmq_pollitem_t){self->socket ? zsock_resolve(self->socket) : 0, 0, ZMQ_POLLIN};
    *monitor = (zmq_pollitem_t){self->socket ? zsock_resolve(self->monitor) : 0, 0, ZMQ_POLLIN};
    if (!self->connected)
        timeout_ms = MIN(timeout_ms, self->due_ms - clock_ms());
    zmq_poll(items, (int)fd_count + (self->socket ? 2 : 0), MAX(timeout_ms, 0));

    link_event_t event = {0};
    if (socket->revents & ZMQ_POLLIN) {
        /* A message of another protocol version is passed on, so that its error reaches the
         * user. */
        fault_t fault;
        event.message = message_receive(socket->socket);
        if (event.message && message_decode(event.message, &fault) == -EINVAL)
            message_destroy(&event.message);
        self->failures = self->timeouts = 0;
    } else if (monitor->revents & ZMQ_POLLIN) {
        handle_monitor_event(self, &event);
    } else {
        handle_deadline(self, &event);
    }
    return event;
}
