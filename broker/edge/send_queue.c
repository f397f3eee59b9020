#include "broker/edge/send_queue.h"

#include <czmq.h>

/* ZeroMQ does not say when one peer's queue has room. */
#define TRY_EVERY_MS 1

typedef struct {
    peer_t peer;
    int64_t since_ms;
    size_t size;
    char message[];
} unsent_t;

struct send_queue {
    send_queue_send_t *send;
    void *context;
    zlistx_t *unsent; /* the oldest first */
    size_t bytes;
    int64_t try_at_ms;
};

send_queue_t *send_queue_new(send_queue_send_t *send, void *context)
{
    send_queue_t *self = memory_new(1, sizeof(*self));
    *self = (send_queue_t){send, context, zlistx_new()};
    zlistx_set_destructor(self->unsent, (zlistx_destructor_fn *)memory_free);
    return self;
}

void send_queue_destroy(send_queue_t **self_p)
{
    if (*self_p)
        zlistx_destroy(&(*self_p)->unsent);
    memory_free(self_p);
}

static void drop_current(send_queue_t *self)
{
    unsent_t *unsent = zlistx_detach_cur(self->unsent);
    self->bytes -= sizeof(*unsent) + unsent->size;
    free(unsent);
}

int send_queue_send(send_queue_t *self, const peer_t *peer, bytes_t message, int64_t now_ms)
{
    int r = self->send(self->context, peer, message);
    if (r != -EAGAIN)
        return r;
    unsent_t *unsent = memory_new(1, sizeof(*unsent) + message.size);
    *unsent = (unsent_t){*peer, now_ms, message.size};
    memcpy(unsent->message, message.data, message.size);
    zlistx_add_end(self->unsent, unsent);
    self->bytes += sizeof(*unsent) + message.size;
    while (self->bytes > SEND_QUEUE_BYTES_MAX && zlistx_first(self->unsent))
        drop_current(self);
    return 0;
}

int64_t send_queue_flush(send_queue_t *self, int64_t now_ms)
{
    if (now_ms >= self->try_at_ms) {
        const peer_t *full = NULL;
        LIST_EACH (unsent_t, unsent, self->unsent) {
            bool keeps = now_ms - unsent->since_ms < SEND_QUEUE_AGE_MS_MAX &&
                         ((full && peer_is(full, &unsent->peer)) ||
                          self->send(self->context, &unsent->peer,
                                     (bytes_t){unsent->message, unsent->size}) == -EAGAIN);
            if (keeps)
                full = &unsent->peer;
            else
                drop_current(self);
        }
        self->try_at_ms = now_ms + TRY_EVERY_MS;
    }
    return self->bytes > 0 ? self->try_at_ms : INT64_MAX;
}
