/* Between libmicrohttpd's requests and responses, and an exchange. */
#pragma once
#include <microhttpd.h>

#include "gateway/exchange.h"

/* The size of the body, as its headers give it; or -1 if they do not. */
int64_t headers_body_size(struct MHD_Connection *connection);

/* Reads the headers into a new exchange, and finds its endpoint. `url` is not decoded yet. */
int headers_read(struct MHD_Connection *connection, const char *method, const char *url,
                 exchange_t *exchange);
int headers_check_body_size(exchange_t *exchange, int64_t body_bytes);

/* Gives `response` the exchange's status and headers, queues it, and lets go of it. */
enum MHD_Result headers_queue_response(struct MHD_Connection *connection,
                                       const exchange_t *exchange, struct MHD_Response *response);
