/* A non-blocking ZeroMQ connection to one of a list of brokers, which moves on to the next broker
 * when one fails. proto/client.h builds blocking calls on it, and the event loops of the worker and
 * the gateway use it directly. A link belongs to one thread, and it connects only while that thread
 * is in link_wait().
 *
 * Over TCP it is encrypted with CURVE. On a Unix socket, the permissions of the socket's folder
 * decide who may connect. */
#pragma once
#include "proto/credential.h"
#include "proto/message.h"

typedef struct link link_t;

/* How to reach the brokers: their addresses, and the credential to show them. */
typedef struct {
    const char *setting;   /* the setting that gave the addresses, for error messages */
    const char *addresses; /* separated by commas */
    credential_kind_t kind;
    const char *credential; /* the token or the worker's key; only TCP needs one */
} route_t;

int link_new(const route_t *route, link_t **ret_link, fault_t *fault);
void link_destroy(link_t **self_p);

/* Returns false if there is no connection now. The message is then dropped, and is never sent
 * later. */
bool link_send(link_t *self, bytes_t message);

/* Leaves a broker that is silent or cannot serve, and tries the next. Returns false if there is no
 * connection, or no other broker. */
bool link_move_on(link_t *self);

/* Returns how long it can take to try all the brokers after the first. */
int64_t link_round_ms(const link_t *self);
/* Returns the address of the broker that the link is connected to, or is trying. */
const char *link_address(const link_t *self);
/* Returns why the last attempt to connect failed, or NULL if there is a connection or no failure
 * yet. */
const char *link_trouble(const link_t *self);

typedef struct {
    message_t *message;      /* a decoded message, which the caller destroys; or NULL */
    bool dropped;            /* the connection ended, so a request in flight will get no reply */
    bool broker_unavailable; /* a broker is there, but cannot let us in just now */
    bool turned_away;        /* a broker of this fleet does not know our key */
} link_event_t;

/* Returns when there is an event, when one of `fds` is readable, on a signal, after `timeout_ms`,
 * or as soon as a connection has been made or has failed. */
link_event_t link_wait(link_t *self, const int *fds, size_t fd_count, int64_t timeout_ms);
