/* Reads the headers of an HTTP request into its exchange, and writes the headers of the
 * response. http_request.c calls this on the server thread. */
#pragma once
#include <microhttpd.h>

#include "gateway/exchange.h"

/* Returns the value of one of the request's headers, or NULL. */
const char *headers_get(struct MHD_Connection *connection, const char *name);

/* Returns the size of the body as the headers declare it, or -1 if the body is chunked. */
int64_t headers_body_size(struct MHD_Connection *connection);

/* Fills a new exchange with the request's endpoint, token and parameters. `url` is still
 * percent-encoded. */
int headers_read(struct MHD_Connection *connection, const char *method, const char *url,
                 exchange_t *exchange);
/* Returns -E2BIG if a body of this size is more than the exchange's endpoint takes. */
int headers_check_body_size(exchange_t *exchange, int64_t body_bytes);

/* Gives `response` the exchange's status and headers, queues it, and releases the caller's
 * reference to it. */
enum MHD_Result headers_queue_response(struct MHD_Connection *connection,
                                       const exchange_t *exchange, struct MHD_Response *response);
