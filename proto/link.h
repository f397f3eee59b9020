/* A connection to a broker that reconnects by itself and never blocks. One thread owns it. */
#pragma once
#include "proto/message.h"

typedef struct link link_t;

/* Until connections are encrypted and authenticated, only Unix sockets (ipc://) are accepted: the
 * permissions of their folder decide who may connect. */
int link_check_endpoint(const char *endpoint, fault_t *fault);

int link_new(const char *endpoint, link_t **ret_link, fault_t *fault);
void link_destroy(link_t **self_p);

/* False if there is no connection now. Nothing is kept to be sent late. */
bool link_send(link_t *self, bytes_t message);

typedef struct {
    message_t *message; /* decoded, and the caller's to destroy; or NULL */
    bool dropped;       /* the connection ended, so a request in flight will get no reply */
} link_event_t;

/* Returns when there is an event, when one of `fds` is readable, on a signal, after `timeout_ms`,
 * or, with `until_connected`, as soon as link_send() would succeed. */
link_event_t link_wait(link_t *self, bool until_connected, const int *fds, size_t fd_count,
                       int64_t timeout_ms);
