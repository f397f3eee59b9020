/* A request to a host URL, which goes on to a server in a box. Its key is the first label of its
 * host's name, or else the first part of its path. */
#pragma once
#include <microhttpd.h>

#include "gateway/exchange.h"

/* As headers_read(). `target` is as it was sent, with its query. */
int box_proxy_open(struct MHD_Connection *connection, const char *method, const char *target,
                   exchange_t *exchange);
