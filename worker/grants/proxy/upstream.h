/* The outer end of one of a proxy's connections. It reaches servers through libcurl, with the
 * worker's certificates and by way of the worker's own proxy, if it has one. It follows no
 * redirect, so each step of one is a new request of the cell's.
 *
 * A request is upstream_begin(), any upstream_send(), upstream_await() and any upstream_receive().
 * These block, and hold only a piece of a body at a time. The connection to a server is kept for
 * the next request. */
#pragma once
#include <curl/curl.h>

#include "worker/grants/proxy/context.h"

typedef struct upstream upstream_t;

upstream_t *upstream_new(proxy_context_t *context);
void upstream_destroy(upstream_t **self_p);

#define BODY_NONE (-2)
#define BODY_SIZE_UNKNOWN (-1)

/* It borrows `forwarding` until the next request, and takes over `headers`. */
void upstream_begin(upstream_t *self, const forwarding_t *forwarding, const char *method,
                    struct curl_slist *headers, int64_t body_size);
void upstream_send(upstream_t *self, bytes_t piece);

typedef struct {
    unsigned status;
    int64_t size; /* or BODY_SIZE_UNKNOWN */
    /* The body is an error's or a redirect's, and may quote a credential in any form. */
    bool is_withheld;
} response_head_t;

/* Ends the request, and waits for the head of the response. If none comes, it warns, and returns
 * the warning, which the caller frees. */
char *upstream_await(upstream_t *self, response_head_t *ret_head);
/* Returns the response's header after `previous`, which is NULL at first. */
struct curl_header *upstream_next_header(upstream_t *self, struct curl_header *previous);
/* Returns the size of the next piece of the body, 0 at its end, or -1 if it was cut short. */
ssize_t upstream_receive(upstream_t *self, char *data, size_t size);

/* Opens a TCP connection for upstream_relay(). It fails as upstream_await() does. */
char *upstream_connect(upstream_t *self, const target_t *target);
/* Passes bytes both ways until both sides have ended. */
void upstream_relay(upstream_t *self, int cell_fd);
