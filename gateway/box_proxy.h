/* The box proxy passes an HTTP request on to a server that listens inside a box, and streams the
 * response back. Both travel in pieces, as box.visit operations, through a broker to the box's
 * worker.
 *
 * The URL has a secret key, which names the box and the port and takes the place of a token. The
 * key is the first label of the host name, or else the first segment of the path. http_request.c
 * calls box_proxy_open() on the server thread, and the steps that follow run in the step pool. */
#pragma once
#include <microhttpd.h>

#include "gateway/exchange.h"

/* Fills a new exchange, as headers_read() does for a request to the API. `target` is the path
 * with its query, as the client sent them. */
int box_proxy_open(struct MHD_Connection *connection, const char *method, const char *target,
                   exchange_t *exchange);
