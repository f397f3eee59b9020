#include "broker/broker.h"

#include <czmq.h>

#include "broker/group.h"
#include "broker/listener.h"
#include "broker/waiters.h"
#include "proto/link.h"

#define POOL_THREADS 3
/* The memory that unanswered requests may hold, for each socket. Past it, senders hear "busy". */
#define PENDING_COST_MAX (32 * MIB)
/* Messages queued for or from one peer. Peers send one request at a time. */
#define PEER_QUEUE_MAX 16
#define RECEIVES_A_TURN 64

typedef struct {
    zsock_t *socket;
    size_t pending_cost;
} port_t;

struct broker {
    port_t clients, workers;
    mailbox_t *finished, *news;
    pool_t *group, *pool;
    listener_t *listener;
    waiters_t *waiters;
};

static port_t *port_of(broker_t *self, const peer_t *peer)
{
    return peer->is_worker ? &self->workers : &self->clients;
}

/* A peer that is gone, or is not reading, loses the message and must ask again. */
static bool send_to(broker_t *self, const peer_t *peer, const packer_t *message)
{
    void *socket = zsock_resolve(port_of(self, peer)->socket);
    bytes_t bytes = packer_bytes(message);
    return zmq_send(socket, peer->routing_id, peer->size, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0 &&
           zmq_send(socket, bytes.data, bytes.size, ZMQ_DONTWAIT) >= 0;
}

static void answer(void *context, call_t *call)
{
    CLEANUP(packer_free) packer_t reply = {0};
    call_pack_reply(call, &reply);
    send_to(context, &call->peer, &reply);
    port_of(context, &call->peer)->pending_cost -= call->message->cost;
    call_destroy(&call);
}

static void dispatch(void *context, call_t *call)
{
    broker_t *self = context;
    waiters_mark(self->waiters, call);
    pool_submit(operations[call->op].flags & GROUPED ? self->group : self->pool, call);
}

static bool wake(void *context, const peer_t *worker)
{
    CLEANUP(packer_free) packer_t notice = {0};
    message_pack_wake(&notice);
    return send_to(context, worker, &notice);
}

static void receive(broker_t *self, port_t *port)
{
    void *socket = zsock_resolve(port->socket);
    for (int i = 0; i < RECEIVES_A_TURN; i++) {
        peer_t peer = {.is_worker = port == &self->workers};
        int size = zmq_recv(socket, peer.routing_id, sizeof(peer.routing_id), ZMQ_DONTWAIT);
        message_t *message = size < 0 ? NULL : message_receive(socket);
        if (!message)
            return;
        peer.size = MIN((size_t)size, sizeof(peer.routing_id));

        call_t *call = call_new(&peer, message);
        port->pending_cost += message->cost;
        if (call->status == 0 && port->pending_cost > PENDING_COST_MAX)
            call->status =
                fault_set(&call->fault, -EAGAIN, "the broker is busy; try again shortly");
        (call->status < 0 ? answer : dispatch)(self, call);
    }
}

static int open_port(port_t *port, const char *setting, const char *endpoint, fault_t *fault)
{
    if (!endpoint)
        return fault_set(fault, -EINVAL, "set %s to the socket to listen on (ipc://PATH)", setting);
    if (link_check_endpoint(endpoint, fault) < 0)
        return fault_wrap(fault, "%s", setting);
    port->socket = zsock_new(ZMQ_ROUTER);
    if (!port->socket)
        return fault_errno(fault, "cannot make a socket");
    zsock_set_linger(port->socket, 0);
    zsock_set_router_mandatory(port->socket, 1);
    zsock_set_maxmsgsize(port->socket, MESSAGE_BYTES_MAX);
    zsock_set_sndhwm(port->socket, PEER_QUEUE_MAX);
    zsock_set_rcvhwm(port->socket, PEER_QUEUE_MAX);
    if (zsock_bind(port->socket, "%s", endpoint) < 0)
        return fault_errno(fault, "cannot listen on %s (%s)", endpoint, setting);
    return 0;
}

int broker_new(const settings_t *settings, broker_t **ret_broker, fault_t *fault)
{
    broker_t *self = memory_new(1, sizeof(*self));
    self->finished = mailbox_new();
    self->news = mailbox_new();
    self->waiters = waiters_new((waiters_actions_t){dispatch, answer, wake, self});
    if (open_port(&self->clients, "REFLEX_CLIENT_ENDPOINT", settings->client_endpoint, fault) < 0 ||
        open_port(&self->workers, "REFLEX_WORKER_ENDPOINT", settings->worker_endpoint, fault) < 0 ||
        pool_new(settings, 1, group_serve, self->finished, &self->group, fault) < 0 ||
        pool_new(settings, POOL_THREADS, pool_serve_singly, self->finished, &self->pool, fault) <
            0 ||
        listener_new(settings, self->news, &self->listener, fault) < 0) {
        broker_destroy(&self);
        return fault_code(fault);
    }
    *ret_broker = self;
    return 0;
}

void broker_destroy(broker_t **self_p)
{
    broker_t *self = *self_p;
    if (!self)
        return;
    listener_destroy(&self->listener);
    pool_destroy(&self->pool);
    pool_destroy(&self->group);
    for (call_t *call; (call = mailbox_take(self->finished));)
        call_destroy(&call);
    for (news_t *news; (news = mailbox_take(self->news));)
        free(news);
    waiters_destroy(&self->waiters);
    mailbox_destroy(&self->finished);
    mailbox_destroy(&self->news);
    zsock_destroy(&self->clients.socket);
    zsock_destroy(&self->workers.socket);
    memory_free(self_p);
}

void broker_run(broker_t *self, int stop_fd)
{
    enum {
        STOP,
        CLIENTS,
        WORKERS
    };
    zmq_pollitem_t items[] = {
        [STOP] = {.fd = stop_fd, .events = ZMQ_POLLIN},
        [CLIENTS] = {zsock_resolve(self->clients.socket), .events = ZMQ_POLLIN},
        [WORKERS] = {zsock_resolve(self->workers.socket), .events = ZMQ_POLLIN},
        {.fd = mailbox_fd(self->finished), .events = ZMQ_POLLIN},
        {.fd = mailbox_fd(self->news), .events = ZMQ_POLLIN},
    };
    while (!items[STOP].revents) {
        int64_t now_ms = clock_ms();
        int64_t timeout_ms = MIN(waiters_expire(self->waiters, now_ms) - now_ms, WAIT_MS_MAX);
        if (zmq_poll(items, ARRAY_LEN(items), timeout_ms) <= 0)
            continue;
        for (call_t *call; (call = mailbox_take(self->finished));)
            waiters_settle(self->waiters, call, clock_ms());
        for (news_t *news; (news = mailbox_take(self->news)); free(news))
            waiters_hear(self->waiters, news);
        if (items[WORKERS].revents)
            receive(self, &self->workers);
        if (items[CLIENTS].revents)
            receive(self, &self->clients);
    }
}
