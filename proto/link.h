/* A connection to one of a list of brokers. It is made while link_wait() is called, goes on to the
 * next broker when one fails, and never blocks. One thread owns it.
 *
 * Over TCP it is encrypted with CURVE. On a Unix socket, the permissions of the socket's folder
 * decide who may connect. */
#pragma once
#include "proto/credential.h"
#include "proto/message.h"

typedef struct link link_t;

typedef struct {
    const char *setting;   /* that the addresses came from, for messages */
    const char *addresses; /* separated by commas */
    credential_kind_t kind;
    const char *credential; /* or NULL */
} route_t;

int link_new(const route_t *route, link_t **ret_link, fault_t *fault);
void link_destroy(link_t **self_p);

/* False if there is no connection now. Nothing is kept to be sent late. */
bool link_send(link_t *self, bytes_t message);

/* Leaves a broker that is silent or cannot serve. False if there is no other. */
bool link_move_on(link_t *self);

/* How long one round of the list can take, beyond the first broker. */
int64_t link_round_ms(const link_t *self);
/* The broker that it is at, or trying. */
const char *link_address(const link_t *self);
/* Why there is no connection; or NULL. */
const char *link_trouble(const link_t *self);

typedef struct {
    message_t *message;      /* decoded, and the caller's to destroy; or NULL */
    bool dropped;            /* the connection ended, so a request in flight will get no reply */
    bool broker_unavailable; /* a broker is there, but cannot let us in just now */
    bool turned_away;        /* a broker of this fleet does not know our key */
} link_event_t;

/* Returns when there is an event, when one of `fds` is readable, on a signal, after `timeout_ms`,
 * or as soon as a connection has been made or has failed. */
link_event_t link_wait(link_t *self, const int *fds, size_t fd_count, int64_t timeout_ms);
