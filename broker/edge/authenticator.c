#include "broker/edge/authenticator.h"

#include <czmq.h>
#include <sodium.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "broker/edge/connections.h"
#include "broker/edge/sockets.h"

#define CHECK_EVERY_MS 500
/* A stranger must not be able to fill the log. */
#define COMPLAIN_EVERY_MS 1000
/* ZeroMQ attaches our "user id" to each message of a connection. It is one of these letters,
 * followed by the key in hexadecimal. */
#define WORKER 'w'
#define CLIENT 'c'
#define USER_ID_BYTES (1 + 2 * CURVE_KEY_BYTES)

/* These are the frames of a ZAP request, as ZeroMQ's RFC 27 gives them. */
enum {
    ZAP_VERSION,
    ZAP_REQUEST_ID,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_ROUTING_ID,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FRAME_COUNT,
};

struct authenticator {
    db_t *db;
    zsock_t *handler;
    zsock_t *arrivals;
    connections_t *connections;
    int stop_fd;
    pthread_t thread;
    int64_t complain_at_ms;
};

/* Returns the ZAP status for a key, and fills `user_id` if that is 200, which admits the peer. */
static int admit(authenticator_t *self, bytes_t key, char *user_id)
{
    fault_t unused; /* The group thread reports an outage. */
    array_t *keys = db_array(self->db, TYPE_BYTEA);
    array_add(keys, value_binary(key));
    bytes_t is_worker = row_bytes(db_query(self->db, key_holders, value_array(keys)), "is_worker");
    if (is_worker.data) {
        user_id[0] = cell_number(is_worker) ? WORKER : CLIENT;
        sodium_bin2hex(user_id + 1, USER_ID_BYTES, (const unsigned char *)key.data, key.size);
    }
    return db_finish(self->db, 0, &unused) < 0 ? HANDSHAKE_CANNOT_TELL
           : user_id[0]                        ? 200
                                               : HANDSHAKE_UNKNOWN_KEY;
}

static void answer_handshake(authenticator_t *self)
{
    CLEANUP(zmsg_destroy) zmsg_t *request = zmsg_recv(self->handler);
    if (!request)
        return;
    bytes_t frames[ZAP_FRAME_COUNT] = {{0}};
    size_t count = 0;
    for (zframe_t *frame = zmsg_first(request); frame && count < ZAP_FRAME_COUNT;
         frame = zmsg_next(request))
        frames[count++] = (bytes_t){(const char *)zframe_data(frame), zframe_size(frame)};

    char user_id[USER_ID_BYTES + 1] = "", status_text[16];
    int status = bytes_is(frames[ZAP_MECHANISM], "CURVE") && frames[ZAP_KEY].size == CURVE_KEY_BYTES
                     ? admit(self, frames[ZAP_KEY], user_id)
                     : HANDSHAKE_UNKNOWN_KEY;
    snprintf(status_text, sizeof(status_text), "%d", status);
    zsock_send(self->handler, "sbsssz", "1.0", frames[ZAP_REQUEST_ID].data,
               frames[ZAP_REQUEST_ID].size, status_text, "", user_id);
    if (status != HANDSHAKE_UNKNOWN_KEY || clock_ms() < self->complain_at_ms)
        return;
    self->complain_at_ms = clock_ms() + COMPLAIN_EVERY_MS;
    log_about((subject_t){.peer = frames[ZAP_ADDRESS]}, "warning", "peer_refused",
              "its token or key is unknown, or has been revoked");
}

static void note_arrival(authenticator_t *self)
{
    socket_event_t event;
    if (socket_event_receive(zsock_resolve(self->arrivals), &event))
        connections_expect(self->connections, (int)event.value);
}

static void end_revoked_connections(authenticator_t *self)
{
    size_t count;
    CLEANUP(memory_free) curve_key_t *connected = connections_keys(self->connections, &count);
    if (count == 0)
        return;
    array_t *keys = db_array(self->db, TYPE_BYTEA);
    for (size_t i = 0; i < count; i++)
        array_add(keys, value_binary(curve_key_bytes(connected[i])));
    ROWS_EACH (holder, db_query(self->db, key_holders, value_array(keys)))
        if (!row_bytes(holder, "is_worker").data)
            connections_end(self->connections, &connected[holder.index]);
    fault_t unused;
    db_finish(self->db, 0, &unused);
}

static void *run(void *argument)
{
    authenticator_t *self = argument;
    zmq_pollitem_t items[] = {{.fd = self->stop_fd, .events = ZMQ_POLLIN},
                              {zsock_resolve(self->handler), .events = ZMQ_POLLIN},
                              {zsock_resolve(self->arrivals), .events = ZMQ_POLLIN}};
    for (int64_t check_at_ms = 0; !items[0].revents;) {
        if (clock_ms() >= check_at_ms) {
            end_revoked_connections(self);
            check_at_ms = clock_ms() + CHECK_EVERY_MS;
        }
        if (zmq_poll(items, ARRAY_LEN(items), MAX(check_at_ms - clock_ms(), 0)) <= 0)
            continue;
        if (items[1].revents)
            answer_handshake(self);
        if (items[2].revents)
            note_arrival(self);
    }
    return NULL;
}

static void release(authenticator_t **self_p)
{
    db_destroy(&(*self_p)->db);
    zsock_destroy(&(*self_p)->handler);
    zsock_destroy(&(*self_p)->arrivals);
    connections_destroy(&(*self_p)->connections);
    fd_close(&(*self_p)->stop_fd);
    memory_free(self_p);
}

/* Connects to the monitor that reports new connections. Its queue has no bound, or ZeroMQ's I/O
 * thread would stop whenever this thread waits for the database. */
static bool await_arrivals(zsock_t *arrivals)
{
    zsock_set_rcvhwm(arrivals, 0);
    return zsock_connect(arrivals, SOCKETS_ARRIVALS) == 0;
}

int authenticator_new(const settings_t *settings, authenticator_t **ret_authenticator,
                      fault_t *fault)
{
    address_t own;
    if (address_parse_own(settings->listen, &own, fault) < 0)
        return fault_wrap(fault, "REFLEX_LISTEN");
    authenticator_t *self = memory_new(1, sizeof(*self));
    *self = (authenticator_t){NULL, zsock_new_rep("inproc://zeromq.zap.01"), zsock_new(ZMQ_PAIR),
                              connections_new(own.port), eventfd(0, EFD_CLOEXEC)};
    int r = self->handler && self->arrivals && self->stop_fd >= 0 && await_arrivals(self->arrivals)
                ? db_new(settings, &self->db, fault)
                : fault_errno(fault, "cannot make a socket");
    if (r == 0)
        r = process_start_thread(&self->thread, run, self, fault);
    if (r < 0)
        release(&self);
    else
        *ret_authenticator = self;
    return r;
}

void authenticator_destroy(authenticator_t **self_p)
{
    if (!*self_p)
        return;
    eventfd_write((*self_p)->stop_fd, 1);
    pthread_join((*self_p)->thread, NULL);
    release(self_p);
}

bool authenticator_identify(authenticator_t *self, const zmq_msg_t *frame, peer_t *peer)
{
    const char *user_id = zmq_msg_gets(frame, "User-Id");
    if (!user_id || strlen(user_id) != USER_ID_BYTES)
        return false;
    const char *address = zmq_msg_gets(frame, "Peer-Address");
    snprintf(peer->address, sizeof(peer->address), "%s", address ? address : "");
    peer->is_remote = true;
    peer->is_worker = user_id[0] == WORKER;
    sodium_hex2bin(peer->key.bytes, CURVE_KEY_BYTES, user_id + 1, USER_ID_BYTES - 1, NULL, NULL,
                   NULL);
    connections_note(self->connections, peer, zmq_msg_get(frame, ZMQ_SRCFD));
    return true;
}
