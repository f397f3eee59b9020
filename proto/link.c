#include "proto/link.h"

#include <czmq.h>

#define RECONNECT_MS 20
#define RECONNECT_MS_MAX 250

struct link {
    zsock_t *socket;
    zsock_t *monitor; /* reports each disconnection of `socket` */
};

int link_check_endpoint(const char *endpoint, fault_t *fault)
{
    if (strncmp(endpoint, "ipc:///", strlen("ipc:///")) == 0)
        return 0;
    return fault_set(fault, -EINVAL,
                     "'%s' is not a broker's address: it must be ipc:// and an absolute path, as "
                     "`reflex status` shows it",
                     endpoint);
}

int link_new(const char *endpoint, link_t **ret_link, fault_t *fault)
{
    int r = link_check_endpoint(endpoint, fault);
    if (r < 0)
        return r;
    link_t *self = memory_new(1, sizeof(*self));
    self->socket = zsock_new(ZMQ_DEALER);
    self->monitor = zsock_new(ZMQ_PAIR);
    CLEANUP(memory_free) char *events = string_format("inproc://link-%p", (void *)self);
    if (self->socket && self->monitor) {
        zsock_set_linger(self->socket, 0);
        zsock_set_immediate(self->socket, 1);
        zsock_set_maxmsgsize(self->socket, MESSAGE_BYTES_MAX);
        zsock_set_reconnect_ivl(self->socket, RECONNECT_MS);
        zsock_set_reconnect_ivl_max(self->socket, RECONNECT_MS_MAX);
        if (zmq_socket_monitor(zsock_resolve(self->socket), events, ZMQ_EVENT_DISCONNECTED) == 0 &&
            zsock_connect(self->monitor, "%s", events) == 0 &&
            zsock_connect(self->socket, "%s", endpoint) == 0) {
            *ret_link = self;
            return 0;
        }
    }
    r = fault_errno(fault, "cannot connect to %s", endpoint);
    link_destroy(&self);
    return r;
}

void link_destroy(link_t **self_p)
{
    link_t *self = *self_p;
    if (!self)
        return;
    if (self->socket)
        zmq_socket_monitor(zsock_resolve(self->socket), NULL, 0);
    zsock_destroy(&self->monitor);
    zsock_destroy(&self->socket);
    memory_free(self_p);
}

bool link_send(link_t *self, bytes_t message)
{
    return zmq_send(zsock_resolve(self->socket), message.data, message.size, ZMQ_DONTWAIT) >= 0;
}

link_event_t link_wait(link_t *self, bool until_connected, const int *fds, size_t fd_count,
                       int64_t timeout_ms)
{
    zmq_pollitem_t items[6] = {
        {zsock_resolve(self->socket), .events = ZMQ_POLLIN | (until_connected ? ZMQ_POLLOUT : 0)},
        {zsock_resolve(self->monitor), .events = ZMQ_POLLIN},
    };
    assert(2 + fd_count <= ARRAY_LEN(items));
    for (size_t i = 0; i < fd_count; i++)
        items[2 + i] = (zmq_pollitem_t){.fd = fds[i], .events = ZMQ_POLLIN};

    link_event_t event = {0};
    if (zmq_poll(items, 2 + (int)fd_count, MAX(timeout_ms, 0)) <= 0)
        return event;
    if (items[0].revents & ZMQ_POLLIN) {
        /* A broker of another version still gets to say so. */
        fault_t fault;
        event.message = message_receive(items[0].socket);
        if (event.message && message_decode(event.message, &fault) == -EINVAL)
            message_destroy(&event.message);
    } else if (items[1].revents & ZMQ_POLLIN) {
        CLEANUP(message_destroy) message_t *report = message_receive(items[1].socket);
        event.dropped = report != NULL;
    }
    return event;
}
