#include "proto/multiplexer.h"

#include <czmq.h>
#include <sodium.h>

/* A broker is asked to hold a request for at most this long. A longer wait is made of several,
 * so that a lost request or a client that has left is noticed. */
#define HOLD_MS_MAX 10000
#define SHORT_HOLD_MS_MAX 1000
/* A broker that is holding too many waiting requests answers some of them early. Such a request
 * pauses for this long, since sending it again at once would only displace another. */
#define EARLY_PAUSE_MS 1000
/* A call to a resident needs a broker that the resident's worker is connected to. Moving to the
 * next broker makes every request in flight start again, so such calls cause it at most this
 * often. */
#define SEARCH_EVERY_MS 1000
#define REPLIES_A_TURN 256

typedef struct {
    char text[2 * MESSAGE_ID_BYTES + 1];
} id_key_t;

typedef struct {
    broker_request_t *request;
    /* This is the request's handle in the list `all`. */
    void *handle;
    /* A request is in flight from its sending until its reply. It was held if a broker has made
     * it wait, or if a resident may already have received it. */
    bool in_flight, was_held;
    int64_t first_sent_ms, held_until_ms, send_at_ms, give_up_ms;
} tracked_request_t;

struct multiplexer {
    link_t *link;
    multiplexer_actions_t actions;
    /* This list has a tracked_request_t for each unfinished request. */
    zlistx_t *all;
    /* This table has the requests that are in flight, by their ids. */
    zhashx_t *in_flight;
    /* No request needs to be sent or given up before this time. */
    int64_t due_ms;
    int64_t moved_ms;
};

void broker_request_free(broker_request_t *self)
{
    packer_free(&self->arguments);
    message_destroy(&self->reply);
    buffer_free(&self->printed);
    *self = (broker_request_t){0};
}

int multiplexer_new(const route_t *route, multiplexer_actions_t actions,
                    multiplexer_t **ret_multiplexer, fault_t *fault)
{
    link_t *link;
    if (link_new(route, &link, fault) < 0)
        return fault_code(fault);
    *ret_multiplexer = memory_new(1, sizeof(multiplexer_t));
    **ret_multiplexer = (multiplexer_t){link, actions, zlistx_new(), zhashx_new(), INT64_MAX};
    return 0;
}

static id_key_t key_of(bytes_t id)
{
    id_key_t key;
    sodium_bin2hex(key.text, sizeof(key.text), (const unsigned char *)id.data,
                   MIN(id.size, MESSAGE_ID_BYTES));
    return key;
}

static id_key_t key_of_tracked(const tracked_request_t *tracked)
{
    return key_of((bytes_t){tracked->request->id.bytes, MESSAGE_ID_BYTES});
}

static bool is_relayed(const tracked_request_t *tracked)
{
    return operations[tracked->request->op].flags & RELAYED;
}

static void send_later(multiplexer_t *self, tracked_request_t *tracked, int64_t after_ms)
{
    if (tracked->in_flight)
        zhashx_delete(self->in_flight, key_of_tracked(tracked).text);
    tracked->in_flight = false;
    tracked->send_at_ms = clock_ms() + after_ms;
    self->due_ms = MIN(self->due_ms, tracked->send_at_ms);
}

static void complete(multiplexer_t *self, tracked_request_t *tracked)
{
    broker_request_t *request = tracked->request;
    if (tracked->in_flight)
        zhashx_delete(self->in_flight, key_of_tracked(tracked).text);
    zlistx_detach(self->all, tracked->handle);
    free(tracked);
    self->actions.complete(self->actions.context, request);
}

void multiplexer_destroy(multiplexer_t **self_p)
{
    multiplexer_t *self = *self_p;
    if (!self)
        return;
    for (tracked_request_t *tracked; (tracked = zlistx_first(self->all)); complete(self, tracked))
        fault_write(&tracked->request->fault, -ENOTCONN, "this %s is stopping; ask again",
                    self->actions.program);
    zlistx_destroy(&self->all);
    zhashx_destroy(&self->in_flight);
    link_destroy(&self->link);
    memory_free(self_p);
}

static int64_t next_hold_ms(const broker_request_t *request)
{
    return MIN(MAX(request->wait_until_ms - clock_ms(), 0),
               request->is_checked_often ? SHORT_HOLD_MS_MAX : HOLD_MS_MAX);
}

static void extend_deadline(tracked_request_t *tracked, int64_t pause_ms)
{
    tracked->give_up_ms =
        clock_ms() + pause_ms + next_hold_ms(tracked->request) + tracked->request->patience_ms;
}

static void send_now(multiplexer_t *self, tracked_request_t *tracked)
{
    broker_request_t *request = tracked->request;
    int64_t now_ms = clock_ms(), hold_ms = next_hold_ms(request);
    CLEANUP(packer_free) packer_t arguments = packer_copy(&request->arguments);
    CLEANUP(packer_free) packer_t message = {0};
    /* Even with no time left the request asks for 1 ms, since a reply to a wait has another
     * form. */
    if (request->wait_until_ms)
        pack_int(&arguments, "wait_ms", MAX(hold_ms, 1));
    pack_end(&arguments);
    if (!tracked->was_held)
        tracked->first_sent_ms = now_ms;
    message_pack_repeat(&message, &request->id, request->op, request->token,
                        packer_bytes(&arguments), now_ms - tracked->first_sent_ms);
    if (message_check_size(&message, request->op, &request->fault) < 0) {
        complete(self, tracked);
        return;
    }
    /* Two requests with one idempotency key have the same id. They take turns, since their
     * replies could not be told apart. */
    id_key_t key = key_of_tracked(tracked);
    if (zhashx_lookup(self->in_flight, key.text) ||
        !link_send(self->link, packer_bytes(&message))) {
        send_later(self, tracked, RETRY_PAUSE_MS);
        return;
    }
    zhashx_insert(self->in_flight, key.text, tracked);
    tracked->in_flight = true;
    tracked->held_until_ms = now_ms + hold_ms;
    tracked->send_at_ms = tracked->held_until_ms + message_silence_ms(request->op);
    self->due_ms = MIN(self->due_ms, tracked->send_at_ms);
}

void multiplexer_take(multiplexer_t *self, broker_request_t *request)
{
    assert(request->token);
    request->fault.code = 0;
    tracked_request_t *tracked = memory_new(1, sizeof(*tracked));
    *tracked = (tracked_request_t){request, zlistx_add_end(self->all, tracked)};
    extend_deadline(tracked, 0);
    send_now(self, tracked);
}

static void send_all_again(multiplexer_t *self)
{
    LIST_EACH (tracked_request_t, tracked, self->all)
        if (tracked->in_flight) {
            tracked->was_held |= is_relayed(tracked);
            send_later(self, tracked, 0);
        }
}

static void keep_waiting(multiplexer_t *self, tracked_request_t *tracked, int64_t pause_ms)
{
    broker_request_t *request = tracked->request;
    if (!self->actions.is_wanted(self->actions.context, request)) {
        fault_write(&request->fault, -ENOTCONN, "the client has gone");
        request->was_unwanted = true;
        complete(self, tracked);
        return;
    }
    if (request->wait_until_ms)
        pause_ms = MIN(pause_ms, MAX(request->wait_until_ms - clock_ms(), 1));
    tracked->was_held = true;
    extend_deadline(tracked, pause_ms);
    send_later(self, tracked, pause_ms);
}

/* Completes the request that `*reply` answers, or arranges to send it again. If the request
 * succeeds, it takes the reply and `*reply` becomes NULL. */
static void handle_reply(multiplexer_t *self, message_t **reply)
{
    tracked_request_t *tracked =
        zhashx_lookup(self->in_flight, key_of(wire_bytes((*reply)->envelope, "id")).text);
    if (!tracked)
        return;
    broker_request_t *request = tracked->request;
    int64_t now_ms = clock_ms();
    request->fault.code = 0;
    int r = message_fault(*reply, &request->fault);
    request->retry_after_ms = message_retry_after_ms(*reply);
    if (r == -ENOTCONN || (r == -EAGAIN && !request->retry_after_ms)) {
        send_later(self, tracked, RETRY_PAUSE_MS);
        if (r == -ENOTCONN &&
            (!is_relayed(tracked) || now_ms >= self->moved_ms + SEARCH_EVERY_MS) &&
            link_move_on(self->link)) {
            self->moved_ms = now_ms;
            send_all_again(self);
        }
    } else if (r == -EAGAIN && (tracked->was_held || request->waits_if_busy)) {
        keep_waiting(self, tracked, is_relayed(tracked) ? request->retry_after_ms : EARLY_PAUSE_MS);
    } else if (wire_bool(message_body(*reply), "pending") && is_relayed(tracked)) {
        keep_waiting(self, tracked, 0);
    } else if (wire_bool(message_body(*reply), "pending") && now_ms < request->wait_until_ms) {
        keep_waiting(self, tracked, now_ms < tracked->held_until_ms ? EARLY_PAUSE_MS : 0);
    } else {
        buffer_set(&request->printed, message_printed(*reply));
        if (r == 0) {
            request->reply = *reply;
            *reply = NULL;
        }
        complete(self, tracked);
    }
}

static void give_up(multiplexer_t *self, tracked_request_t *tracked)
{
    broker_request_t *request = tracked->request;
    if (request->fault.code != -ENOTCONN)
        fault_write(&request->fault, -ENOTCONN, "%s",
                    link_trouble(self->link) ? link_trouble(self->link)
                                             : "the broker does not answer");
    fault_prepend(&request->fault, "the %s cannot reach the fleet", self->actions.program);
    complete(self, tracked);
}

static void handle_deadlines(multiplexer_t *self, int64_t now_ms)
{
    size_t count = 0;
    CLEANUP(memory_free)
    tracked_request_t **due = memory_new(zlistx_size(self->all), sizeof(tracked_request_t *));
    bool is_silent = false;
    self->due_ms = INT64_MAX;
    LIST_EACH (tracked_request_t, tracked, self->all) {
        is_silent |= tracked->in_flight && tracked->send_at_ms <= now_ms;
        if (tracked->send_at_ms <= now_ms)
            due[count++] = tracked;
        else
            self->due_ms = MIN(self->due_ms, tracked->send_at_ms);
    }
    if (is_silent && link_move_on(self->link))
        send_all_again(self);
    for (size_t i = 0; i < count; i++) {
        tracked_request_t *tracked = due[i];
        tracked->was_held |= tracked->in_flight && is_relayed(tracked);
        send_later(self, tracked, 0);
        (now_ms >= tracked->give_up_ms ? give_up : send_now)(self, tracked);
    }
}

void multiplexer_work(multiplexer_t *self, const int *fds, size_t fd_count, int64_t timeout_ms)
{
    int64_t now_ms = clock_ms();
    if (now_ms >= self->due_ms) {
        handle_deadlines(self, now_ms);
        /* A request may just have been completed, and its answer must not wait for the timeout. */
        timeout_ms = 0;
    }
    timeout_ms = MIN(timeout_ms, self->due_ms - now_ms);
    for (int i = 0; i < REPLIES_A_TURN; i++, timeout_ms = 0) {
        link_event_t event = link_wait(self->link, fds, fd_count, timeout_ms);
        if (event.dropped)
            send_all_again(self);
        if (!event.message)
            return;
        handle_reply(self, &event.message);
        message_destroy(&event.message);
    }
}
