/* Any number of requests under way on one connection to a broker. None of them holds a thread. */
#pragma once
#include "proto/link.h"

typedef struct multiplexer multiplexer_t;

/* One request, from the multiplexer's taking it until it is handed back. */
typedef struct {
    op_t op;
    const char *token;  /* never NULL, which on a Unix socket would mean the owner */
    packer_t arguments; /* an open map, without `wait_ms` */
    message_id_t id;
    int64_t wait_until_ms; /* for so long, a reply that is `pending` is asked for again */
    int64_t patience_ms;   /* with a fleet that does not answer */

    bool waits_if_busy;

    /* What came of it: a good reply, or else a fault. */
    message_t *reply;
    fault_t fault;
    int64_t retry_after_ms;
    buffer_t printed; /* the fault's message_printed() */
} broker_request_t;

typedef struct {
    void (*complete)(void *context, broker_request_t *request);
    bool (*is_wanted)(void *context,
                      broker_request_t *request); /* asked now and then during a wait */
    void *context;
} multiplexer_actions_t;

int multiplexer_new(const route_t *route, multiplexer_actions_t actions,
                    multiplexer_t **ret_multiplexer, fault_t *fault);
/* Hands back all that it has, as failed. */
void multiplexer_destroy(multiplexer_t **self_p);

/* It may be handed back before this returns. */
void multiplexer_take(multiplexer_t *self, broker_request_t *request);

/* Does what is due, and waits as link_wait() does. */
void multiplexer_work(multiplexer_t *self, const int *fds, size_t fd_count, int64_t timeout_ms);
