#include "worker/resident/resident.h"

#include <czmq.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/process.h"
#include "base/vocabulary.h"
#include "worker/resident/agent.h"
#include "worker/resident/handover.h"
#include "worker/resident/printed.h"

#define READ_BYTES (64 * KIB)
#define CALLS_MAX 1024
#define UNSENT_BYTES_MAX (8 * MIB)
/* The agent enforces a call's time limit. If it has not answered this long after the limit, it is
 * stuck. */
#define GRACE_MS 5000
#define REPORT_EVERY_MS 500
/* The spare cell is built this long after a resident starts, so as not to slow that resident's
 * first calls. */
#define BUILD_SPARES_AFTER_MS 20
/* A service that leaves its worker lets the calls that are under way go on for this long. It then
 * has SAVE_MS to save its state. */
#define LAST_CALLS_MS 5000
#define SAVE_MS 25000
#define AWAIT_ACKNOWLEDGEMENT_MS 20

/* A call that the agent has not answered yet. */
typedef struct {
    call_name_t name;
    int64_t number, give_up_ms;
    bool wants_report, starts, saves;
    printed_t printed;
} open_call_t;

struct resident {
    const resident_shared_t *shared;
    resident_kind_t kind;
    pthread_t thread;
    mailbox_t *orders;
    int stop_fd, leave_fd; /* A box has no `leave_fd`. */
    _Atomic bool has_report_out, is_worker_stopping;

    /* Only the resident's thread uses these. */
    zygote_t *zygote;
    cell_t cell;
    resident_status_t status;
    fault_t ending; /* The error that calls get once the resident has ended. */
    buffer_t unsent, unread;
    handover_t handover;
    bool has_reported_ready, is_leaving, is_saving;
    zlistx_t *calls; /* open_call_t */
    int64_t call_count, report_at_ms, sample_at_ms, build_spares_at_ms;
};

enum {
    CONTROL,
    STOP,
    LEAVE,
    ORDERS,
    OUT,
    ERR,
    CHANNEL,
    POLL_COUNT
};

call_name_t resident_call_name(wire_t *order)
{
    call_name_t name = {.resident_id = wire_int(order, "resident")};
    bytes_t id = wire_bytes(order, "call");
    if (id.size == sizeof(name.id.bytes))
        memcpy(name.id.bytes, id.data, id.size);
    return name;
}

static void answer(resident_t *self, const open_call_t *call, answer_t answer)
{
    CLEANUP(packer_free) packer_t report = {0};
    if (call->wants_report || self->status.ended)
        status_pack(&self->status, false, &report);
    answer.report = packer_bytes(&report);
    calls_answer(self->shared->calls, call->name, answer);
}

static void measure(resident_t *self)
{
    control_t sample;
    if (!self->status.ended && cell_sample(&self->cell, &sample))
        status_measure(&self->status, sample.cpu_us, sample.memory_peak_bytes, clock_ms());
}

/* Notes why the resident has ended, unless a reason is known already. `code` is the error of a call
 * that is cut short. */
#define note_end(self, code, ...) \
    do { \
        if (!(self)->status.ended) { \
            fault_write(&(self)->ending, code, __VA_ARGS__); \
            (self)->status.ended = string_format("%s", (self)->ending.message); \
        } \
    } while (0)

/* Notes that a service has ended through no fault of its own, unless a reason is known already. */
#define note_parting(self, why, ...) \
    do { \
        if (!(self)->status.ended) \
            (self)->status.parting = why; \
        note_end(self, -EOWNERDEAD, __VA_ARGS__); \
    } while (0)

static void add_call(resident_t *self, open_call_t call)
{
    cell_note_busy(&self->cell);
    zlistx_add_end(self->calls, memcpy(memory_new(1, sizeof(call)), &call, sizeof(call)));
}

static void pass_to_agent(resident_t *self, wire_t *order, bytes_t state, open_call_t call)
{
    const resident_shared_t *shared = self->shared;
    fault_t fault = {-EAGAIN, "busy: it has too many calls under way"};
    if (zlistx_size(self->calls) >= CALLS_MAX || self->unsent.size > UNSENT_BYTES_MAX ||
        agent_add_call(call.number, order, state, &self->status, shared->settings, shared->chunks,
                       &self->unsent, &fault) < 0) {
        answer(self, &call, (answer_t){&fault});
        return;
    }
    add_call(self, call);
}

static void open_cell(resident_t *self, wire_t *start)
{
    fault_t fault;
    if (zygote_pool_open(self->shared->zygote_pool, start, self->stop_fd, &self->zygote,
                         &self->cell, &fault) < 0)
        note_end(self, fault.code, "%s", fault.message);
    agent_add_job(zygote_pool_agent(wire_bytes(start, "kind")), &self->unsent);
    self->status.measured_ms = clock_ms();
    self->sample_at_ms = clock_ms() + MIN(self->shared->settings->sample_ms, 1000);
}

static void carry_out(resident_t *self, wire_t *order, bytes_t state)
{
    bytes_t op = wire_bytes(order, "op");
    bool starts = self->call_count == 0,
         is_health = bytes_is(op, operations[OP_service_health].name);
    if (starts)
        open_cell(self, wire_get(order, "start"));
    open_call_t call = {resident_call_name(order), ++self->call_count,
                        clock_ms() + wire_int(order, "timeout_ms") + GRACE_MS,
                        wire_bool(order, "wants_report"), starts};
    if (is_health || bytes_is(op, operations[OP_box_metrics].name))
        measure(self);
    bool moves = resident_is_service(self) && (self->is_leaving || self->status.parting);
    if (moves && !is_health) /* The client asks again, and so reaches the service's next start. */
        calls_answer(self->shared->calls, call.name,
                     (answer_t){&(fault_t){-ENOTCONN, "the service is leaving its worker"}});
    else if (is_health || self->status.ended)
        answer(self, &call, (answer_t){is_health ? NULL : &self->ending});
    else
        pass_to_agent(self, order, state, call);
}

static void take_order(resident_t *self, message_t *message)
{
    carry_out(self, message->envelope, BYTES_NONE);
    message_destroy(&message);
}

/* No client waits for this start, so its answer goes nowhere, and a report tells of it. */
static void resume(resident_t *self)
{
    CLEANUP(message_destroy) message_t *order = NULL;
    CLEANUP(buffer_free) buffer_t state = {0};
    fault_t fault;
    if (handover_fetch(&self->handover, &order, &state, &fault) == 0) {
        carry_out(self, message_body(order), buffer_bytes(&state));
    } else {
        note_end(self, -EOWNERDEAD, "its worker could not fetch it: %s", fault.message);
        self->call_count++;
    }
    handover_disconnect(&self->handover);
}

static void note_left(resident_t *self, const fault_t *saving)
{
    if (saving->code)
        note_parting(self, PARTING_LEFT, "it left its worker, but could not save its state: %s",
                     saving->message);
    if (!self->status.ended)
        self->status.state_pieces = self->handover.pieces;
    note_parting(self, PARTING_LEFT, "its worker was drained or stopped");
}

/* Takes the next step of leaving the worker, and returns when to look again. The fleet takes state
 * only from a service that it knows to be running, so that report must have arrived. */
static int64_t go_on_leaving(resident_t *self, int64_t now_ms)
{
    if (!self->is_leaving || self->is_saving)
        return INT64_MAX;
    if (!self->status.is_ready) {
        note_left(self, &(fault_t){0});
        return now_ms;
    }
    if (!self->has_reported_ready || self->has_report_out)
        return now_ms + AWAIT_ACKNOWLEDGEMENT_MS;
    self->is_saving = true;
    agent_add_save(++self->call_count, LAST_CALLS_MS, &self->unsent);
    add_call(
        self,
        (open_call_t){.number = self->call_count, now_ms + LAST_CALLS_MS + SAVE_MS, .saves = true});
    return now_ms;
}

static void save_piece(resident_t *self, bytes_t piece)
{
    fault_t fault;
    if (!self->status.ended && handover_save(&self->handover, piece, &fault) < 0)
        note_left(self, &fault);
}

/* Answers the call at the cursor of `calls`. If the agent says what a failed call printed, that is
 * the answer's result. Otherwise our own copy is the answer's data, since a box that has ended
 * serves no chunks. */
static void close_call(resident_t *self, const agent_reply_t *reply)
{
    CLEANUP(memory_free) open_call_t *call = zlistx_detach_cur(self->calls);
    CLEANUP(buffer_free) buffer_t result = {0};
    CLEANUP(buffer_free) buffer_t printed = {0};
    if (call->saves) {
        note_left(self, &reply->fault);
        printed_free(&call->printed);
        return;
    }
    if (call->starts && reply->fault.code)
        note_end(self, reply->fault.code, "%s", reply->fault.message);
    self->status.is_ready |= call->starts && !self->status.ended;
    if (call->starts && self->kind == RESIDENT_RESUMED_SERVICE)
        self->report_at_ms = 0;
    self->status.has_news |= call->starts && resident_is_service(self);
    if (reply->result.size == 0) {
        printed_add_json(&call->printed, &printed);
        answer(self, call, (answer_t){&reply->fault, .data = buffer_bytes(&printed)});
    } else if (payload_make(self->shared->chunks, reply->result, &result, &(fault_t){0}) == 0) {
        answer(self, call,
               reply->fault.code ? (answer_t){&reply->fault, buffer_bytes(&result)}
                                 : (answer_t){NULL, buffer_bytes(&result), reply->data});
    }
    printed_free(&call->printed);
}

static bool handle_frame(resident_t *self, uint32_t kind, bytes_t body)
{
    if (kind == FRAME_STANDING && body.size <= STANDING_BYTES_MAX) {
        buffer_set(&self->status.standing, body);
        self->status.has_news = true;
        return true;
    }
    agent_reply_t reply;
    if (kind != FRAME_REPLY || !agent_read_reply(body, &reply))
        return false;
    if (reply.number == 0) /* The agent says why it is ending. */
        note_end(self, -EOWNERDEAD, "%s", reply.fault.message);
    LIST_EACH (open_call_t, call, self->calls) {
        if (call->number != reply.number)
            continue;
        if (reply.is_printed)
            printed_add(&call->printed, reply.stream, reply.data);
        else if (!reply.is_state)
            close_call(self, &reply);
        else if (call->saves)
            save_piece(self, reply.data);
        break;
    }
    return true;
}

static void handle_bytes(resident_t *self, bytes_t data)
{
    buffer_add(&self->unread, data);
    bytes_t rest = buffer_bytes(&self->unread), body;
    frame_header_t header;
    bool is_sane = true;
    while (is_sane && frame_take(&rest, &header, &body))
        is_sane = handle_frame(self, header.kind, body);
    if (!is_sane || header.size > AGENT_FRAME_BYTES_MAX)
        note_end(self, -EOWNERDEAD, "something in it has disturbed the fleet's agent");
    if (rest.size == 0 || self->status.ended)
        buffer_free(&self->unread);
    else if (rest.size < self->unread.size)
        buffer_drop_front(&self->unread, self->unread.size - rest.size);
}

/* Returns false if there is nothing to read now. At the end of a stream, it closes the
 * descriptor. */
static bool read_once(resident_t *self, int which)
{
    char data[READ_BYTES];
    int *fd = &self->cell.fds[which == CHANNEL ? CELL_CHANNEL
                              : which == OUT   ? CELL_STDOUT
                                               : CELL_STDERR];
    ssize_t size = which == CHANNEL ? recv(*fd, data, sizeof(data), MSG_DONTWAIT)
                                    : read(*fd, data, sizeof(data));
    if (size == 0 || (size < 0 && errno != EAGAIN))
        fd_close(fd);
    if (size > 0 && which == CHANNEL)
        handle_bytes(self, (bytes_t){data, size});
    else if (size > 0)
        status_add_log(&self->status, which == OUT ? STREAM_STDOUT : STREAM_STDERR,
                       (bytes_t){data, size});
    return size > 0;
}

static void send_some(resident_t *self)
{
    ssize_t size = send(self->cell.fds[CELL_CHANNEL], self->unsent.data, self->unsent.size,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size == (ssize_t)self->unsent.size || (size < 0 && errno != EAGAIN))
        buffer_free(&self->unsent);
    else if (size > 0)
        buffer_drop_front(&self->unsent, size);
}

static void send_report(resident_t *self)
{
    resident_sync_item_t *report = memory_new(1, sizeof(*report));
    *report = (resident_sync_item_t){self, self->status.ended};
    status_pack(&self->status, true, &report->item);
    self->has_reported_ready = self->status.is_ready;
    self->has_report_out = true;
    mailbox_put(self->shared->reports, report);
}

/* Returns when to look again. */
static int64_t run_timers(resident_t *self, int64_t now_ms)
{
    if (now_ms >= self->sample_at_ms) {
        measure(self);
        self->status.has_news = self->status.has_sample = true;
        self->sample_at_ms = now_ms + self->shared->settings->sample_ms;
    }
    if (self->status.has_news && now_ms >= self->report_at_ms) {
        if (!self->has_report_out)
            send_report(self);
        self->report_at_ms = now_ms + MIN(REPORT_EVERY_MS, self->shared->settings->sample_ms);
    }
    int64_t due_ms =
        MIN(self->sample_at_ms, self->status.has_news ? self->report_at_ms : INT64_MAX);
    if (now_ms >= self->build_spares_at_ms) {
        zygote_pool_build_spares(self->shared->zygote_pool);
        self->build_spares_at_ms = INT64_MAX;
    }
    due_ms = MIN(due_ms, self->build_spares_at_ms);
    LIST_EACH (open_call_t, call, self->calls) {
        due_ms = MIN(due_ms, call->give_up_ms);
        if (now_ms >= call->give_up_ms)
            close_call(
                self, &(agent_reply_t){.fault = {-ETIME, "its agent did not answer in time; "
                                                         "something in it may have stopped that"}});
    }
    return due_ms;
}

static void serve(resident_t *self)
{
    const int *own = self->cell.fds;
    self->report_at_ms = clock_ms() + REPORT_EVERY_MS;
    self->build_spares_at_ms = clock_ms() + BUILD_SPARES_AFTER_MS;
    while (!self->status.ended) {
        if (self->unsent.size > 0)
            send_some(self);
        int64_t now_ms = clock_ms(), leave_ms = go_on_leaving(self, now_ms);
        int64_t due_ms = run_timers(self, now_ms);
        due_ms = self->status.ended ? now_ms : MIN(due_ms, leave_ms);
        struct pollfd fds[POLL_COUNT] = {
            [CONTROL] = {self->cell.control_fd, POLLIN},
            [STOP] = {self->stop_fd, POLLIN},
            [LEAVE] = {self->is_leaving ? -1 : self->leave_fd, POLLIN},
            [ORDERS] = {mailbox_fd(self->orders), POLLIN},
            [OUT] = {own[CELL_STDOUT], POLLIN},
            [ERR] = {own[CELL_STDERR], POLLIN},
            [CHANNEL] = {own[CELL_CHANNEL], self->unsent.size > 0 ? POLLIN | POLLOUT : POLLIN},
        };
        poll(fds, POLL_COUNT, (int)MAX(due_ms - now_ms, 0));
        if (fds[CONTROL].revents)
            return;
        if (fds[LEAVE].revents) {
            self->is_leaving = true;
            self->report_at_ms = self->has_reported_ready ? self->report_at_ms : 0;
        }
        if (fds[STOP].revents && self->is_worker_stopping)
            note_parting(self, PARTING_LOST, "its worker has stopped");
        if (fds[STOP].revents)
            note_end(self, -ENOENT,
                     "it ended in the middle of this call: its time was up, or it was stopped; "
                     "`reflex box get` or `reflex service list` says which");
        for (int which = OUT; which < POLL_COUNT; which++)
            if (fds[which].revents & ~POLLOUT)
                read_once(self, which);
        if (fds[ORDERS].revents)
            take_order(self, mailbox_take(self->orders));
    }
}

static void close_cell(resident_t *self)
{
    control_t ended = {0};
    fault_t fault = {0};
    cell_kill(&self->cell);
    int r = cell_finish(&self->cell, &ended, &fault);
    for (int which = OUT; r == 0 && which < POLL_COUNT; which++)
        while (read_once(self, which))
            continue;
    if (r < 0)
        note_parting(self, PARTING_LOST, "its cell has failed: %s", fault.message);
    if (self->is_saving)
        note_left(self, &(fault_t){-EOWNERDEAD, "its cell ended, perhaps for want of memory"});
    if (ended.ending == ENDING_MEMORY)
        note_end(self, -EOWNERDEAD, "it ran out of memory");
    note_end(self, -EOWNERDEAD, "the fleet's agent in it %s",
             WIFSIGNALED(ended.wait_status) ? "was killed" : "has ended");
}

static void *run(void *argument)
{
    resident_t *self = argument;
    if (self->kind == RESIDENT_RESUMED_SERVICE)
        resume(self);
    else
        take_order(self, mailbox_wait(self->orders, INT32_MAX));
    bool has_cell = !self->status.ended;
    serve(self);
    if (has_cell)
        close_cell(self);
    while (zlistx_first(self->calls))
        close_call(self, &(agent_reply_t){.fault = self->ending});
    cell_close(&self->cell);
    zygote_destroy(&self->zygote);
    handover_disconnect(&self->handover);
    send_report(self);
    if (has_cell && self->build_spares_at_ms != INT64_MAX && !self->is_worker_stopping)
        zygote_pool_build_spares(self->shared->zygote_pool);
    for (message_t *order; (order = mailbox_wait(self->orders, INT32_MAX));)
        take_order(self, order);
    return NULL;
}

static void release(resident_t **self_p)
{
    resident_t *self = *self_p;
    status_free(&self->status);
    buffer_free(&self->unsent);
    buffer_free(&self->unread);
    zlistx_destroy(&self->calls);
    mailbox_destroy(&self->orders);
    fd_close(&self->stop_fd);
    fd_close(&self->leave_fd);
    memory_free(self_p);
}

int resident_new(const resident_shared_t *shared, int64_t id, resident_kind_t kind,
                 resident_t **ret_resident, fault_t *fault)
{
    resident_t *self = memory_new(1, sizeof(*self));
    *self = (resident_t){shared,
                         kind,
                         .orders = mailbox_new(),
                         eventfd(0, EFD_CLOEXEC),
                         kind == RESIDENT_BOX ? -1 : eventfd(0, EFD_CLOEXEC),
                         .cell = CELL_NONE,
                         {id},
                         .calls = zlistx_new()};
    self->handover = (handover_t){shared->settings, shared->worker_id, id, self->stop_fd};
    int r = self->stop_fd < 0 || (kind != RESIDENT_BOX && self->leave_fd < 0)
                ? fault_errno(fault, "cannot make a descriptor")
                : process_start_thread(&self->thread, run, self, fault);
    if (r < 0)
        release(&self);
    *ret_resident = self;
    return r;
}

void resident_destroy(resident_t **self_p)
{
    if (!*self_p)
        return;
    resident_stop(*self_p, true);
    mailbox_close((*self_p)->orders);
    pthread_join((*self_p)->thread, NULL);
    release(self_p);
}

int64_t resident_id(const resident_t *self)
{
    return self->status.id;
}

bool resident_is_service(const resident_t *self)
{
    return self->kind != RESIDENT_BOX;
}

void resident_give(resident_t *self, message_t *order)
{
    mailbox_put(self->orders, order);
}

void resident_stop(resident_t *self, bool is_worker_stopping)
{
    self->is_worker_stopping |= is_worker_stopping;
    eventfd_write(self->stop_fd, 1);
}

void resident_hand_over(resident_t *self)
{
    if (resident_is_service(self))
        eventfd_write(self->leave_fd, 1);
}

void resident_acknowledge(resident_t *self)
{
    self->has_report_out = false;
}
