/* Carries any number of requests at once over one connection to a broker, so that a request that
 * waits holds no thread. It matches replies to requests by id, and resends a request when a
 * broker is silent, busy or lost. It belongs to one thread, which calls multiplexer_work() in its
 * loop: the gateway's server thread, or that of `reflex mcp`. */
#pragma once
#include "proto/link.h"

/* A request usually waits this long for a fleet that does not answer, which lets a broker or the
 * database start again. */
#define REQUEST_PATIENCE_MS 8000

typedef struct multiplexer multiplexer_t;

/* One request to a broker. The caller owns it, but must leave it alone from multiplexer_take()
 * until the `complete` action is called with it. */
typedef struct {
    op_t op;
    /* The token is never NULL, since on a Unix socket no token would mean the fleet's owner. */
    const char *token;
    /* The arguments are an open map, to which the multiplexer adds `wait_ms`. */
    packer_t arguments;
    message_id_t id;
    /* Until this time, the request is sent again whenever its reply says `pending`. */
    int64_t wait_until_ms;
    /* The request fails once the fleet has not answered for this long. */
    int64_t patience_ms;

    /* If a broker is busy, the request is sent again later instead of failing. */
    bool waits_if_busy;
    /* The `is_wanted` action is called each second of a wait, instead of every ten. */
    bool is_checked_often;

    /* The result is a successful `reply`. If that is NULL, the other members describe the
     * failure. */
    message_t *reply;
    fault_t fault;
    int64_t retry_after_ms;
    /* The request failed because the `is_wanted` action returned false. */
    bool was_unwanted;
    /* What a call to a box printed before it failed, from message_printed(). */
    buffer_t printed;
} broker_request_t;

/* Frees what a request holds, and leaves it empty. */
void broker_request_free(broker_request_t *self);

typedef struct {
    /* This is called once for each request, when its result has been filled in. */
    void (*complete)(void *context, broker_request_t *request);
    /* This is called now and then during a long wait. If it returns false, the request fails. */
    bool (*is_wanted)(void *context, broker_request_t *request);
    void *context;
    /* What the messages of faults call this program, such as "gateway". */
    const char *program;
} multiplexer_actions_t;

int multiplexer_new(const route_t *route, multiplexer_actions_t actions,
                    multiplexer_t **ret_multiplexer, fault_t *fault);
/* Completes each unfinished request with a fault. */
void multiplexer_destroy(multiplexer_t **self_p);

/* Sends a request. The request may be completed before this returns. */
void multiplexer_take(multiplexer_t *self, broker_request_t *request);

/* Resends or gives up the requests that are due, and handles the replies that have come. Waits
 * as link_wait() does: until a reply comes, one of `fds` is readable, or `timeout_ms` has
 * passed. */
void multiplexer_work(multiplexer_t *self, const int *fds, size_t fd_count, int64_t timeout_ms);
