#include "broker/broker.h"

#include <sodium.h>

#include "broker/edge/authenticator.h"
#include "broker/edge/send_queue.h"
#include "broker/edge/sockets.h"
#include "broker/edge/throttle.h"
#include "broker/group.h"
#include "broker/listener.h"
#include "broker/relay/relay_table.h"
#include "broker/serve.h"
#include "broker/waiters.h"

#define POOL_THREADS 3
/* Clients' unanswered requests may hold this much memory, and workers' as much again. Past that, a
 * sender is told that the broker is busy. */
#define PENDING_COST_MAX (32 * MIB)
#define PENDING_RETRY_AFTER_MS 200
#define RECEIVES_A_TURN 64
/* A submission of this many runs goes to the bulk thread, so that workers' syncs do not wait for
 * it. */
#define BULK_RUNS_MIN 512

struct broker {
    const settings_t *settings;
    zsock_t *sockets[SOCKET_COUNT];
    authenticator_t *authenticator;
    throttle_t *throttle;
    send_queue_t *send_queue;
    size_t pending_cost[2]; /* bytes, indexed by peer.is_worker */
    mailbox_t *finished, *news;
    pool_t *group, *pool, *slow, *bulk;
    listener_t *listener;
    waiters_t *waiters;
    worker_peers_t *worker_peers;
    relay_table_t *relay_table;
};

static int send_to(void *context, const peer_t *peer, bytes_t message)
{
    broker_t *self = context;
    void *socket = zsock_resolve(self->sockets[peer->is_remote   ? SOCKET_REMOTE
                                               : peer->is_worker ? SOCKET_WORKERS
                                                                 : SOCKET_CLIENTS]);
    if (zmq_send(socket, peer->routing_id, peer->size, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0 ||
        zmq_send(socket, message.data, message.size, ZMQ_DONTWAIT) < 0)
        return -errno;
    return 0;
}

/* Sends the call's reply or error, and destroys the call. */
static void answer(void *context, call_t *call)
{
    broker_t *self = context;
    CLEANUP(packer_free) packer_t reply = {0};
    serve_pack_reply(call, &reply);
    send_queue_send(self->send_queue, &call->peer, packer_bytes(&reply), clock_ms());
    self->pending_cost[call->peer.is_worker] -= call->cost;
    call_destroy(&call);
}

static pool_t *pool_for(const broker_t *self, const call_t *call)
{
    unsigned flags = operations[call->op].flags;
    if (call->op == OP_run_submit && wire_count(call->arguments, "runs") >= BULK_RUNS_MIN)
        return self->bulk;
    return flags & GROUPED ? self->group : flags & SLOW ? self->slow : self->pool;
}

/* Hands a call to the thread that serves its operation. */
static void dispatch(void *context, call_t *call)
{
    broker_t *self = context;
    waiters_mark(self->waiters, call);
    call->worker_peers = self->worker_peers;
    pool_t *pool = pool_for(self, call);
    bool brings_jobs = pool == self->group && call->op == OP_run_submit;
    pool_submit(pool, call);
    if (brings_jobs)
        waiters_expect_job(self->waiters);
}

static int send_order(void *context, const peer_t *worker, bytes_t order)
{
    return send_queue_send(((broker_t *)context)->send_queue, worker, order, clock_ms());
}

/* Decides what becomes of a call that a thread has finished with. */
static void settle(broker_t *self, call_t *call)
{
    if (call->status == 0 && call->order.buffer.size > 0) {
        /* The relay table has its own bound on memory. */
        self->pending_cost[call->peer.is_worker] -= call->cost;
        call->cost = 0;
        relay_table_forward(self->relay_table, call, clock_ms());
    } else {
        waiters_settle(self->waiters, call, clock_ms());
    }
}

static bool wake(void *context, const peer_t *worker)
{
    CLEANUP(packer_free) packer_t notice = {0};
    message_pack_wake(&notice);
    return send_to(context, worker, packer_bytes(&notice)) == 0;
}

static int check_load(broker_t *self, call_t *call)
{
    if (self->pending_cost[call->peer.is_worker] > PENDING_COST_MAX) {
        call->retry_after_ms = PENDING_RETRY_AFTER_MS;
        return fault_set(&call->fault, -EAGAIN,
                         "busy, retry after %d ms: the broker is waiting for its database",
                         PENDING_RETRY_AFTER_MS);
    }
    wire_t *envelope = call->message->envelope;
    bytes_t caller =
        wire_bool(envelope, "token") ? bytes_of(token_of_local_bot) : wire_bytes(envelope, "token");
    if (!call->peer.is_worker)
        call->retry_after_ms = throttle_take(self->throttle, caller, clock_us());
    if (call->retry_after_ms == 0)
        return 0;
    return fault_set(&call->fault, -EAGAIN,
                     "busy, retry after %" PRId64 " ms: a token may send a broker %" PRId64
                     " requests a second (REFLEX_REQUESTS_PER_S)",
                     call->retry_after_ms, self->settings->requests_per_s);
}

static void receive(broker_t *self, socket_kind_t kind)
{
    void *socket = zsock_resolve(self->sockets[kind]);
    for (int i = 0; i < RECEIVES_A_TURN; i++) {
        peer_t peer = {.is_worker = kind == SOCKET_WORKERS};
        int size = zmq_recv(socket, peer.routing_id, sizeof(peer.routing_id), ZMQ_DONTWAIT);
        message_t *message = size < 0 ? NULL : message_receive(socket);
        if (!message)
            return;
        peer.size = MIN((size_t)size, sizeof(peer.routing_id));
        if (kind == SOCKET_REMOTE &&
            !authenticator_identify(self->authenticator, &message->frame, &peer)) {
            message_destroy(&message);
            continue;
        }
        call_t *call = call_new(&peer, message);
        if (call->status == 0 && call->op == OP_resident_answer) {
            relay_table_take_answer(self->relay_table, call);
            continue;
        }
        self->pending_cost[peer.is_worker] += call->cost;
        if (call->status == 0)
            call->status = check_load(self, call);
        (call->status < 0 ? answer : dispatch)(self, call);
    }
}

int broker_new(const settings_t *settings, const curve_key_t *secret_key, broker_t **ret_broker,
               fault_t *fault)
{
    broker_t *self = memory_new(1, sizeof(*self));
    *self = (broker_t){settings,
                       .throttle = throttle_new(settings->requests_per_s),
                       .send_queue = send_queue_new(send_to, self),
                       .finished = mailbox_new(),
                       .news = mailbox_new(),
                       .waiters = waiters_new((waiters_actions_t){dispatch, answer, wake, self}),
                       .worker_peers = worker_peers_new()};
    self->relay_table = relay_table_new(
        self->worker_peers, (relay_table_actions_t){send_order, dispatch, answer, self});
    mailbox_t *finished = self->finished;
    local_news_t local_news = {self->news};
    randombytes_buf(&local_news.origin, sizeof(local_news.origin));
    if ((settings->listen && authenticator_new(settings, &self->authenticator, fault) < 0) ||
        sockets_open(settings, secret_key, self->sockets, fault) < 0 ||
        pool_new(settings, 1, group_serve, finished, local_news, &self->group, fault) < 0 ||
        pool_new(settings, POOL_THREADS, pool_serve_singly, finished, local_news, &self->pool,
                 fault) < 0 ||
        pool_new(settings, 1, pool_serve_singly, finished, local_news, &self->slow, fault) < 0 ||
        pool_new(settings, 1, pool_serve_singly, finished, local_news, &self->bulk, fault) < 0 ||
        listener_new(settings, local_news, &self->listener, fault) < 0) {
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
    /* The sockets close first, so that peers move on to another broker. They must close before the
     * authenticator does, since ZeroMQ lets any key in without it. */
    sockets_close(self->sockets);
    authenticator_destroy(&self->authenticator);
    listener_destroy(&self->listener);
    pool_destroy(&self->bulk);
    pool_destroy(&self->slow);
    pool_destroy(&self->pool);
    pool_destroy(&self->group);
    for (call_t *call; (call = mailbox_take(self->finished));)
        call_destroy(&call);
    for (news_t *news; (news = mailbox_take(self->news));)
        free(news);
    waiters_destroy(&self->waiters);
    relay_table_destroy(&self->relay_table);
    worker_peers_destroy(&self->worker_peers);
    mailbox_destroy(&self->finished);
    mailbox_destroy(&self->news);
    send_queue_destroy(&self->send_queue);
    throttle_destroy(&self->throttle);
    memory_free(self_p);
}

void broker_run(broker_t *self, int stop_fd)
{
    zmq_pollitem_t items[SOCKET_COUNT + 3] = {
        [SOCKET_COUNT] = {.fd = stop_fd, .events = ZMQ_POLLIN},
        {.fd = mailbox_fd(self->finished), .events = ZMQ_POLLIN},
        {.fd = mailbox_fd(self->news), .events = ZMQ_POLLIN},
    };
    for (socket_kind_t kind = 0; kind < SOCKET_COUNT; kind++)
        items[kind] = (zmq_pollitem_t){
            self->sockets[kind] ? zsock_resolve(self->sockets[kind]) : NULL, -1, ZMQ_POLLIN};
    while (!items[SOCKET_COUNT].revents) {
        int64_t now_ms = clock_ms();
        int64_t expire_at_ms = waiters_expire(self->waiters, now_ms);
        int64_t pending_at_ms = relay_table_expire(self->relay_table, now_ms);
        expire_at_ms = MIN(expire_at_ms, pending_at_ms);
        int64_t flush_at_ms = send_queue_flush(self->send_queue, now_ms);
        int64_t timeout_ms = MIN(MIN(expire_at_ms, flush_at_ms) - now_ms, WAIT_MS_MAX);
        if (zmq_poll(items, ARRAY_LEN(items), timeout_ms) <= 0)
            continue;
        for (call_t *call; (call = mailbox_take(self->finished));)
            settle(self, call);
        for (news_t *news; (news = mailbox_take(self->news)); free(news))
            waiters_hear(self->waiters, news);
        for (socket_kind_t kind = 0; kind < SOCKET_COUNT; kind++)
            if (items[kind].revents)
                receive(self, kind);
    }
}
