/* The gateway's loop: libmicrohttpd and the multiplexer on one thread, which never blocks. */
#pragma once
#include "base/settings.h"
#include "proto/link.h"

typedef struct server server_t;

enum {
    LISTENER_API,
    LISTENER_BOXES,
    LISTENER_COUNT,
};

typedef struct {
    const settings_t *settings;
    route_t route;
    int listener_fds[LISTENER_COUNT]; /* the second may be -1 */
    const char *certificate, *key;    /* PEM; both NULL for plain HTTP */
} server_options_t;

/* The options' strings must outlive the server. */
int server_new(const server_options_t *options, server_t **ret_server, fault_t *fault);
/* Clients that are waiting are told to ask again. */
void server_destroy(server_t **self_p);

/* Until `stop_fd` is readable. */
void server_run(server_t *self, int stop_fd);
