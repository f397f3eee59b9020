#include "proto/client.h"

#include <poll.h>

/* When a busy broker asks for a longer pause than this, the caller decides whether to wait. */
#define BUSY_PAUSE_MS_MAX 1000
#define DISCONNECTED_CHECK_MS 1000

struct client {
    client_options_t options;
    link_t *link;
    chunk_store_t chunks;
    const char *token;
    bool reached;
    int64_t job_id;
    const char *resident_field;
    bytes_t resident;
    client_wait_t *while_busy;
    void *busy_context;
    buffer_t printed;
};

/* Opens the map of arguments for a chunk's request. Returns true if the chunk is kept by a
 * resident's worker. */
static bool begin_chunk(const client_t *self, packer_t *arguments)
{
    pack_map(arguments, NULL);
    if (self->resident.data)
        pack_text(arguments, self->resident_field, self->resident);
    return self->resident.data;
}

static int chunk_put(void *client, bytes_t chunk, fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    op_t op = begin_chunk(client, &arguments) ? OP_resident_put : OP_blob_put;
    pack_binary(&arguments, "chunk", chunk);
    pack_end(&arguments);
    return client_call(client, op, &arguments, NULL, fault);
}

static int chunk_get(void *client, bytes_t hash, buffer_t *out, fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    op_t op = begin_chunk(client, &arguments) ? OP_resident_get : OP_blob_get;
    pack_binary(&arguments, "hash", hash);
    pack_int(&arguments, "job", ((client_t *)client)->job_id);
    pack_end(&arguments);
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = client_call(client, op, &arguments, &reply, fault);
    if (r == 0)
        buffer_add(out, wire_bytes(message_body(reply), op == OP_blob_get ? "chunk" : "data"));
    return r;
}

int client_new(const client_options_t *options, client_t **ret_client, fault_t *fault)
{
    link_t *link;
    int r = link_new(&options->route, &link, fault);
    if (r < 0)
        return r;
    client_t *self = memory_new(1, sizeof(*self));
    *self = (client_t){*options,
                       link,
                       {chunk_put, chunk_get, self},
                       options->route.kind == CREDENTIAL_TOKEN ? options->route.credential : NULL};
    *ret_client = self;
    return 0;
}

void client_destroy(client_t **self_p)
{
    if (!*self_p)
        return;
    link_destroy(&(*self_p)->link);
    buffer_free(&(*self_p)->printed);
    memory_free(self_p);
}

void client_set_interrupt(client_t *self, int fd)
{
    self->options.interrupt_fd = fd;
}

void client_set_token(client_t *self, const char *token)
{
    self->token = token;
}

void client_set_job(client_t *self, int64_t job_id)
{
    self->job_id = job_id;
}

void client_set_resident(client_t *self, const char *field, bytes_t id)
{
    self->resident_field = field;
    self->resident = id;
}

void client_set_while_busy(client_t *self, client_wait_t *wait, void *context)
{
    self->while_busy = wait;
    self->busy_context = context;
}

const chunk_store_t *client_chunks(client_t *self)
{
    return &self->chunks;
}

static bool is_interrupted(const client_t *self)
{
    int fd = self->options.interrupt_fd;
    return fd >= 0 && poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0;
}

/* The state of one request, from its first sending until it is answered. */
typedef struct {
    message_id_t id;
    bytes_t arguments;
    /* The wait for a reply before the request is sent again. It doubles with each resend. */
    int64_t first_resend_after_ms, resend_after_ms;
    int64_t started_ms, first_sent_ms, send_at_ms, disconnected_since_ms;
    op_t op;
    bool in_flight, was_sent;
    /* These sendings may have had an effect. The request's age counts from the first of them. */
    int64_t sendings;
    fault_t refusal; /* the latest error that the broker replied with */
} request_t;

static int send_if_due(client_t *self, request_t *request, int64_t now_ms, fault_t *fault)
{
    if (now_ms < request->send_at_ms)
        return 0;
    if (request->sendings == 0)
        request->first_sent_ms = now_ms;
    CLEANUP(packer_free) packer_t packed = {0};
    message_pack_repeat(&packed, &request->id, request->op, self->token, request->arguments,
                        now_ms - request->first_sent_ms);
    if (message_check_size(&packed, request->op, fault) < 0)
        return fault_code(fault);
    if (request->in_flight)
        link_move_on(self->link);
    request->in_flight = link_send(self->link, packer_bytes(&packed));
    if (request->in_flight) {
        self->reached = request->was_sent = true;
        request->sendings++;
        request->disconnected_since_ms = request->send_at_ms = now_ms + request->resend_after_ms;
        request->resend_after_ms *= 2;
    } else if (self->options.while_disconnected &&
               now_ms >= request->disconnected_since_ms + DISCONNECTED_CHECK_MS) {
        self->options.while_disconnected(self->options.context);
        request->disconnected_since_ms = clock_ms();
    }
    return 0;
}

static void send_again(request_t *request, int64_t after_ms)
{
    request->in_flight = false;
    request->disconnected_since_ms = request->send_at_ms = clock_ms() + after_ms;
    request->resend_after_ms = request->first_resend_after_ms;
}

/* Returns 1 for a successful reply, 0 if the request is to be sent again, or the error's code if
 * the error is final. */
static int handle_reply(client_t *self, request_t *request, const message_t *reply)
{
    int r = message_fault(reply, &request->refusal);
    int64_t pause_ms = message_retry_after_ms(reply);
    buffer_set(&self->printed, message_printed(reply));
    if (operations[request->op].flags & RELAYED && wire_bool(message_body(reply), "pending")) {
        request->started_ms = clock_ms();
        send_again(request, 0);
        return 0;
    }
    if (r != -EAGAIN && r != -ENOTCONN)
        return r == 0 ? 1 : r;
    /* A call that has reached no service may go to the service's next start. */
    if (r == -ENOTCONN && request->sendings == 1)
        request->sendings = 0;
    if (r == -ENOTCONN)
        link_move_on(self->link);
    if (pause_ms < BUSY_PAUSE_MS_MAX) {
        send_again(request, pause_ms > 0 ? pause_ms : RETRY_PAUSE_MS);
        return 0;
    }
    if (!self->while_busy ||
        !self->while_busy(self->busy_context, request->refusal.message, pause_ms))
        return r;
    request->started_ms = clock_ms();
    send_again(request, 0);
    return 0;
}

static int give_up(const client_t *self, const request_t *request, fault_t *fault)
{
    const char *why = request->in_flight ? "the broker does not answer; `reflex status` may say why"
                      : request->refusal.code    ? request->refusal.message
                      : link_trouble(self->link) ? link_trouble(self->link)
                                                 : "no broker answers";
    return fault_set(fault, -ENOTCONN, "cannot reach the fleet at %s: %s%s",
                     self->options.route.addresses, why,
                     request->was_sent && operations[request->op].flags & (REMEMBERED | RELAYED)
                         ? "\nThe request was sent, and may yet take effect."
                         : "");
}

static int await_reply(client_t *self, request_t *request, message_t **ret_reply, fault_t *fault)
{
    const client_options_t *options = &self->options;
    while (!is_interrupted(self)) {
        int64_t now_ms = clock_ms();
        if (operations[request->op].flags & RELAYED &&
            now_ms > request->started_ms + RELAYED_PATIENCE_MS)
            return give_up(self, request, fault);
        if (send_if_due(self, request, now_ms, fault) < 0)
            return fault_code(fault);
        int64_t give_up_ms =
            request->started_ms + (self->reached
                                       ? options->patience_ms + request->first_resend_after_ms
                                       : options->first_patience_ms + link_round_ms(self->link));
        if (now_ms >= give_up_ms)
            return give_up(self, request, fault);

        int64_t wake_ms =
            now_ms < request->send_at_ms ? request->send_at_ms : now_ms + DISCONNECTED_CHECK_MS;
        link_event_t event =
            link_wait(self->link, &options->interrupt_fd, options->interrupt_fd >= 0,
                      MIN(wake_ms, give_up_ms) - now_ms);
        if (event.turned_away)
            return fault_set(fault, -EACCES, "%s", credential_unknown(options->route.kind));
        self->reached |= event.broker_unavailable;
        if (event.dropped)
            send_again(request, 0);
        int r = event.message && message_answers(event.message, &request->id)
                    ? handle_reply(self, request, event.message)
                    : 0;
        if (r > 0) {
            *ret_reply = event.message;
            return 0;
        }
        message_destroy(&event.message);
        if (r < 0)
            return fault_set(fault, r, "%s", request->refusal.message);
    }
    return fault_set(fault, -EINTR, "interrupted");
}

int client_call(client_t *self, op_t op, const packer_t *arguments, message_t **ret_reply,
                fault_t *fault)
{
    request_t request = {
        message_id_new(),
        arguments ? packer_bytes(arguments) : BYTES_NONE,
        .first_resend_after_ms = message_silence_ms(op),
        .started_ms = clock_ms(),
        .op = op,
    };
    message_t *reply = NULL;
    buffer_free(&self->printed);
    send_again(&request, 0);
    int r = await_reply(self, &request, &reply, fault);
    if (r == 0 && ret_reply)
        *ret_reply = reply;
    else if (r == 0)
        message_destroy(&reply);
    return r;
}

bytes_t client_printed(const client_t *self)
{
    return buffer_bytes(&self->printed);
}

void client_fetch_printed(client_t *self, bytes_t payload, buffer_t *out)
{
    CLEANUP(buffer_free) buffer_t reference = {0};
    if (!payload_is_reference(payload)) {
        buffer_set(out, payload);
        return;
    }
    /* The payload may be client_printed(), which the next request overwrites. */
    buffer_set(&reference, payload);
    if (payload_read(&self->chunks, buffer_bytes(&reference), out, &(fault_t){0}) < 0)
        buffer_free(out);
}
