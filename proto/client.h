/* A blocking client of the brokers. Each call sends one request over a link (proto/link.h), and
 * sends it again until a reply comes or the client's patience runs out. The `reflex` command makes
 * all its requests this way. Threads of the gateway and of the worker use it too, mostly to move
 * chunks. A client belongs to one thread. */
#pragma once
#include "base/payload.h"
#include "proto/link.h"

typedef struct client client_t;

typedef struct {
    route_t route;
    int64_t first_patience_ms; /* how long to try before there has been any sign of a broker */
    int64_t patience_ms;       /* how long to try once there has been */
    /* Calls give up with -EINTR while this descriptor is readable. It may be -1. */
    int interrupt_fd;
    /* This is called each second while there is no connection. It may be NULL. */
    void (*while_disconnected)(void *context);
    void *context;
} client_options_t;

/* The options' strings must outlive the client. */
int client_new(const client_options_t *options, client_t **ret_client, fault_t *fault);
void client_destroy(client_t **self_p);
void client_set_interrupt(client_t *self, int fd);
/* Sends `token` with later requests, in place of the route's own. A gateway uses this to act for
 * its caller. */
void client_set_token(client_t *self, const char *token);
/* Names the job that later requests for chunks are for. A worker may read only the chunks of a job
 * that it holds. */
void client_set_job(client_t *self, int64_t job_id);

/* Makes client_chunks() use the worker of a box or a service instead of the database. `field` is
 * the argument that names the box or service in a request. The client borrows `id`, and an absent
 * `id` switches back to the database. */
void client_set_resident(client_t *self, const char *field, bytes_t id);

/* Sends a request and waits for its reply. `arguments` is a finished map, or NULL, and `ret_reply`
 * may be NULL. A resend keeps the request's id, so the request takes effect once.
 *
 * On failure it returns the broker's own error, or -ENOTCONN when its patience runs out, or -EAGAIN
 * when the broker is busy for longer than a short pause. */
int client_call(client_t *self, op_t op, const packer_t *arguments, message_t **ret_reply,
                fault_t *fault);

/* Makes calls wait for a busy broker instead of returning -EAGAIN. `wait` gets the broker's message
 * and does the waiting. It returns true to send the request again under the same id, or false to
 * give up. A null `wait` restores the usual behaviour. */
typedef bool client_wait_t(void *context, const char *why, int64_t retry_after_ms);
void client_set_while_busy(client_t *self, client_wait_t *wait, void *context);

/* Returns the message_printed() of the error that the last call returned. It is valid until the
 * next call. */
bytes_t client_printed(const client_t *self);
/* Sets `out` to the JSON object that a payload from client_printed() stands for. If that cannot be
 * fetched, `out` is absent and no error is returned, because the call's own error matters more. */
void client_fetch_printed(client_t *self, bytes_t payload, buffer_t *out);

/* How long to ask a broker to hold a request that waits for news. */
#define CLIENT_WAIT_MS 1000

/* Returns a chunk store that reads and writes through the broker. It makes one request for each
 * chunk, so a transfer never has more than one chunk in flight. */
const chunk_store_t *client_chunks(client_t *self);
