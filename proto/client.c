#include "proto/client.h"

#include <poll.h>

#define RESEND_AFTER_MS (3 * (int64_t)CLIENT_WAIT_MS)
#define RETRY_PAUSE_MS 100
#define APART_MS 1000

struct client {
    client_options_t options;
    link_t *link;
    chunk_store_t chunks;
    bool reached;
};

static int chunk_put(void *client, bytes_t chunk, fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_binary(&arguments, "chunk", chunk);
    pack_end(&arguments);
    return client_call(client, OP_blob_put, &arguments, NULL, fault);
}

static int chunk_get(void *client, bytes_t hash, buffer_t *out, fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_binary(&arguments, "hash", hash);
    pack_end(&arguments);
    CLEANUP(message_destroy) message_t *reply = NULL;
    int r = client_call(client, OP_blob_get, &arguments, &reply, fault);
    if (r == 0)
        buffer_add(out, wire_bytes(message_body(reply), "chunk"));
    return r;
}

int client_new(const client_options_t *options, client_t **ret_client, fault_t *fault)
{
    link_t *link;
    int r = link_new(options->endpoint, &link, fault);
    if (r < 0)
        return r;
    client_t *self = memory_new(1, sizeof(*self));
    *self = (client_t){*options, link, {chunk_put, chunk_get, self}};
    *ret_client = self;
    return 0;
}

void client_destroy(client_t **self_p)
{
    if (*self_p)
        link_destroy(&(*self_p)->link);
    memory_free(self_p);
}

void client_set_interrupt(client_t *self, int fd)
{
    self->options.interrupt_fd = fd;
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

static int exchange(client_t *self, const message_id_t *id, bytes_t request, message_t **ret_reply,
                    fault_t *fault)
{
    const client_options_t *options = &self->options;
    int64_t started_ms = clock_ms(), send_at_ms = started_ms, resend_after_ms = RESEND_AFTER_MS;
    fault_t refusal = {.message = "no broker answers"};
    while (!is_interrupted(self)) {
        int64_t now_ms = clock_ms();
        if (now_ms >= send_at_ms && link_send(self->link, request)) {
            self->reached = true;
            send_at_ms = now_ms + resend_after_ms;
            resend_after_ms *= 2;
        }
        int64_t give_up_ms = started_ms + (self->reached ? options->patience_ms + CLIENT_WAIT_MS
                                                         : options->first_patience_ms);
        if (now_ms >= give_up_ms)
            return fault_set(fault, -ENOTCONN, "cannot reach the fleet at %s: %s",
                             options->endpoint, refusal.message);

        bool unsent = now_ms >= send_at_ms;
        if (unsent && options->while_apart && now_ms >= send_at_ms + APART_MS) {
            options->while_apart(options->context);
            send_at_ms = clock_ms();
            continue;
        }
        link_event_t event =
            link_wait(self->link, unsent, &options->interrupt_fd, options->interrupt_fd >= 0,
                      MIN(unsent ? now_ms + APART_MS : send_at_ms, give_up_ms) - now_ms);
        bool again = event.dropped;
        if (event.message && message_answers(event.message, id)) {
            int r = message_fault(event.message, &refusal);
            if (r == 0) {
                *ret_reply = event.message;
                return 0;
            }
            again = r == -EAGAIN || r == -ENOTCONN;
            if (!again) {
                message_destroy(&event.message);
                return fault_set(fault, r, "%s", refusal.message);
            }
        }
        message_destroy(&event.message);
        if (again) {
            send_at_ms = clock_ms() + RETRY_PAUSE_MS;
            resend_after_ms = RESEND_AFTER_MS;
        }
    }
    return fault_set(fault, -EINTR, "interrupted");
}

int client_call(client_t *self, op_t op, const packer_t *arguments, message_t **ret_reply,
                fault_t *fault)
{
    message_id_t id = message_id_new();
    CLEANUP(packer_free) packer_t request = {0};
    message_pack_request(&request, &id, op, self->options.token,
                         arguments ? packer_bytes(arguments) : BYTES_NONE);
    if (request.buffer.size > MESSAGE_BYTES_MAX)
        return fault_set(fault, -E2BIG, "a %s request of %zu bytes is too large for one message",
                         operations[op].name, request.buffer.size);

    message_t *reply;
    int r = exchange(self, &id, packer_bytes(&request), &reply, fault);
    if (r == 0 && ret_reply)
        *ret_reply = reply;
    else if (r == 0)
        message_destroy(&reply);
    return r;
}
