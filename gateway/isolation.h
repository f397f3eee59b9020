/* Keeps the web pages of one box from the cookies and storage of another, in a browser.
 * box_proxy.c passes the headers of each response from a box through these functions, which do
 * no I/O.
 *
 * A box's URL has a secret key, either in the host name or in the path. With the key in the host
 * name, the box has an origin of its own, and only a cookie's Domain attribute could reach
 * another box. URLs with the key in the path all share one origin. There each page is sandboxed,
 * so that it has no storage and no document.cookie, and its server's cookies are confined to the
 * box's path. */
#pragma once
#include "base/bytes.h"

typedef struct {
    /* This is "/KEY" on the shared origin, and empty if the key is in the host name. */
    const char *prefix;
    bool is_at_prefix;    /* The path is the prefix alone, so a cookie's default path is "/". */
    bool is_from_sandbox; /* The request is on the shared origin, and its Origin is "null". */
} isolation_t;

/* Both functions append "NAME:VALUE" lines to `out`. The first adds the gateway's own headers.
 * The second adds one of the box's headers, rewritten if need be, or leaves it out. */
void isolation_add_own_headers(const isolation_t *self, buffer_t *out);
void isolation_add_header(const isolation_t *self, bytes_t name, bytes_t value, buffer_t *out);

/* If the Host header `host` names loopback, so that a browser would reach the same gateway at
 * KEY.localhost, returns the header's ":PORT", which may be empty. Otherwise returns NULL. */
const char *isolation_localhost_port(const char *host);
