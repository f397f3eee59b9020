/* Follows one HTTP request from its first line to its end. These functions are the callbacks
 * that server.c gives to libmicrohttpd, the multiplexer and the step pool's mailbox, and all run
 * on the server thread. They gather the body, have the token checked, and give the request's
 * exchange (exchange.h) whatever its last step wants. */
#pragma once
#include <microhttpd.h>

#include "gateway/budget.h"
#include "gateway/lingering_close.h"
#include "gateway/step_pool.h"
#include "proto/multiplexer.h"

/* The parts of the server that all requests share. */
typedef struct {
    const settings_t *settings;
    multiplexer_t *multiplexer;
    /* This is NULL once the server is stopping. */
    step_pool_t *step_pool;
    lingering_close_t *lingering_close;
    budget_t *budget;
    /* A connection has been resumed since libmicrohttpd last ran, so the loop must not sleep. */
    bool has_resumed;
} http_context_t;

/* A listening socket: the one for the API, or the one for the URLs of servers in boxes. */
typedef struct {
    http_context_t *context;
    bool is_for_boxes;
    struct MHD_Daemon *daemon;
} http_listener_t;

/* libmicrohttpd calls these three. It calls http_request_on_data() when the headers have come,
 * for each piece of the body, at the end of the body, and again whenever the connection is
 * resumed. */
void *http_request_on_target(void *listener, const char *target, struct MHD_Connection *connection);
enum MHD_Result http_request_on_data(void *listener, struct MHD_Connection *connection,
                                     const char *url, const char *method, const char *version,
                                     const char *data, size_t *size, void **self_p);
void http_request_on_end(void *listener, struct MHD_Connection *connection, void **self_p,
                         enum MHD_RequestTerminationCode why);

/* The multiplexer calls these two, as its `complete` and `is_wanted` actions. */
void http_request_on_reply(void *context, broker_request_t *broker_request);
bool http_request_is_connected(void *context, broker_request_t *broker_request);

/* The server calls this when the step pool has run a step of the exchange. */
void http_request_on_step(exchange_t *exchange);
