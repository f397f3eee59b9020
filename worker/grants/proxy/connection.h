/* Serves one connection from a cell to its proxy, on a thread of its own.
 *
 * libmicrohttpd reads the requests, policy.h judges them, and upstream.h sends them on. The
 * exception is CONNECT, which libmicrohttpd cannot answer. For a job's tests it opens a tunnel. For
 * a set-up, what follows it is read as further requests, with the proxy as the end of TLS. */
#pragma once
#include "worker/grants/proxy/context.h"

/* Returns when the connection has ended. Shutting `fd` down ends it, once `stop_fd` is readable. */
void proxy_connection_serve(proxy_context_t *context, int fd);

/* Answers with an error, for a connection that libmicrohttpd does not have. It frees `text`. */
void proxy_connection_refuse(int fd, unsigned status, char *text);
