/* The gateway's event loop, which main() runs. This one thread, the server thread, drives
 * libmicrohttpd and the connection to a broker, and never blocks.
 *
 * libmicrohttpd reports each request to http_request.h. There headers.h finds its endpoint, or
 * box_proxy.h takes it if it is for a server in a box. The request is then handled as a chain of
 * steps (exchange.h). The steps run on the threads of step_pool.h, and between two steps
 * multiplexer.h gets the broker's reply. */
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
    /* The socket for boxes is -1 if their URLs are not served. */
    int listener_fds[LISTENER_COUNT];
    /* These are in PEM format, or both NULL for plain HTTP. */
    const char *certificate, *key;
} server_options_t;

/* The options' strings must outlive the server. */
int server_new(const server_options_t *options, server_t **ret_server, fault_t *fault);
/* Stops serving. Clients that are waiting for an answer are told to ask again. */
void server_destroy(server_t **self_p);

/* Serves until `stop_fd` is readable. */
void server_run(server_t *self, int stop_fd);
