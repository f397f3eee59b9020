/* One HTTP request, from its first line to its end, as the events that the server passes on. */
#pragma once
#include <microhttpd.h>

#include "gateway/budget.h"
#include "gateway/lingering_close.h"
#include "gateway/multiplexer.h"
#include "gateway/step_pool.h"

/* What all requests share. */
typedef struct {
    const settings_t *settings;
    multiplexer_t *multiplexer;
    step_pool_t *step_pool; /* NULL once the server is stopping */
    lingering_close_t *lingering_close;
    budget_t *budget;
    bool has_resumed; /* some connection, since libmicrohttpd last ran */
} http_context_t;

/* A listening socket: the API's, or the one for boxes' host URLs. */
typedef struct {
    http_context_t *context;
    bool is_for_boxes;
    struct MHD_Daemon *daemon;
} http_listener_t;

/* From libmicrohttpd. The second is called for the headers, for each piece of the body, and at its
 * end; and again after a resume. */
void *http_request_on_target(void *listener, const char *target, struct MHD_Connection *connection);
enum MHD_Result http_request_on_data(void *listener, struct MHD_Connection *connection,
                                     const char *url, const char *method, const char *version,
                                     const char *data, size_t *size, void **self_p);
void http_request_on_end(void *listener, struct MHD_Connection *connection, void **self_p,
                         enum MHD_RequestTerminationCode why);

/* From the multiplexer. */
void http_request_on_reply(void *context, broker_request_t *broker_request);
bool http_request_is_connected(void *context, broker_request_t *broker_request);

/* The step pool has run its step. */
void http_request_on_step(exchange_t *exchange);
