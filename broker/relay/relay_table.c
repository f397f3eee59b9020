#include "broker/relay/relay_table.h"

#include <czmq.h>

#include "broker/relay/forward.h"

/* The waiting calls may hold this much memory. Large ones may take only half of it, so that small
 * ones still pass. */
#define HELD_COST_MAX (64 * MIB)
#define LARGE_COST_MIN (64 * KIB)
#define FULL_RETRY_AFTER_MS 200

typedef struct {
    call_t *call;
    peer_t worker;
    call_key_t key;
    int64_t until_ms;
    void *place; /* in `by_age` */
} held_t;

struct relay_table {
    worker_peers_t *worker_peers;
    relay_table_actions_t actions;
    zhashx_t *by_key;
    zlistx_t *by_age; /* the oldest first */
    size_t held_cost;
};

relay_table_t *relay_table_new(worker_peers_t *worker_peers, relay_table_actions_t actions)
{
    relay_table_t *self = memory_new(1, sizeof(*self));
    *self = (relay_table_t){worker_peers, actions, zhashx_new(), zlistx_new()};
    return self;
}

static call_t *release(relay_table_t *self, held_t *held)
{
    call_t *call = held->call;
    self->held_cost -= call->message->cost;
    zhashx_delete(self->by_key, held->key.text);
    zlistx_detach(self->by_age, held->place);
    free(held);
    return call;
}

void relay_table_destroy(relay_table_t **self_p)
{
    relay_table_t *self = *self_p;
    if (!self)
        return;
    for (held_t *held; (held = zlistx_first(self->by_age));)
        call_destroy(&(call_t *){release(self, held)});
    zhashx_destroy(&self->by_key);
    zlistx_destroy(&self->by_age);
    memory_free(self_p);
}

static void answer_pending(relay_table_t *self, held_t *held)
{
    call_t *call = release(self, held);
    packer_free(&call->reply);
    pack_map(&call->reply, NULL);
    pack_bool(&call->reply, "pending", true);
    pack_end(&call->reply);
    self->actions.answer(self->actions.context, call);
}

void relay_table_forward(relay_table_t *self, call_t *call, int64_t now_ms)
{
    bool has_answer = operations[call->op].flags & RELAYED;
    if (has_answer &&
        self->held_cost > HELD_COST_MAX / (call->message->cost < LARGE_COST_MIN ? 1 : 2)) {
        call->retry_after_ms = FULL_RETRY_AFTER_MS;
        call->status = fault_set(&call->fault, -EAGAIN,
                                 "busy: the broker is waiting for too many boxes and services");
        self->actions.answer(self->actions.context, call);
        return;
    }
    peer_t worker;
    bool is_sent =
        worker_peers_find(self->worker_peers, call->addressee_id, &worker) &&
        self->actions.send(self->actions.context, &worker, packer_bytes(&call->order)) == 0;
    packer_free(&call->order);
    if (!is_sent)
        worker_peers_detach(self->worker_peers, call->addressee_id);
    if (!is_sent && has_answer)
        call->status =
            fault_set(&call->fault, -ENOTCONN, "its worker is not connected to this broker");
    if (!is_sent || !has_answer) {
        self->actions.answer(self->actions.context, call);
        return;
    }
    call_key_t key = message_call_key(call_id(call), call->resident_id);
    held_t *held = zhashx_lookup(self->by_key, key.text);
    if (held)
        answer_pending(self, held);
    held = memory_new(1, sizeof(*held));
    *held = (held_t){call, worker, key, now_ms + RELAY_TABLE_HOLD_MS,
                     zlistx_add_end(self->by_age, held)};
    zhashx_insert(self->by_key, key.text, held);
    self->held_cost += call->message->cost;
}

void relay_table_take_answer(relay_table_t *self, call_t *answer)
{
    call_key_t key = message_call_key(wire_bytes(answer->arguments, "call"),
                                      wire_int(answer->arguments, "resident"));
    held_t *held = zhashx_lookup(self->by_key, key.text);
    if (held && peer_is(&held->worker, &answer->peer)) {
        call_t *call = release(self, held);
        call->answer = answer->message;
        answer->message = NULL;
        if (wire_get(answer->arguments, "report")) {
            self->actions.retry(self->actions.context, call);
        } else {
            packer_free(&call->reply);
            pack_map(&call->reply, NULL);
            call->status = forward_pass_answer_on(call);
            pack_end(&call->reply);
            self->actions.answer(self->actions.context, call);
        }
    }
    call_destroy(&answer);
}

int64_t relay_table_expire(relay_table_t *self, int64_t now_ms)
{
    for (held_t *held; (held = zlistx_first(self->by_age)); answer_pending(self, held))
        if (held->until_ms > now_ms)
            return held->until_ms;
    return INT64_MAX;
}
