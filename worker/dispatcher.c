#include "worker/dispatcher.h"

#include <czmq.h>
#include <sodium.h>

#include "base/log.h"
#include "base/process.h"
#include "proto/features.h"
#include "worker/credit.h"
#include "worker/held_jobs.h"
#include "worker/route.h"

/* A job that has waited this long for a slot goes back to the queue, for a worker with a free
 * one. */
#define HAND_BACK_AFTER_MS 250
/* While the slots have work, a log or result waits this long for others to share its sync. */
#define LINGER_MS 80
#define RETRY_MS 100
/* A worker that stops and owes no results tries this long to tell the broker. */
#define LEAVE_MS 2000
/* A worker that stops gives its services this long to save their state. A local fleet's supervisor
 * kills it after 15 s. */
#define HAND_OVER_MS 12000
#define HAND_OVER_LOOK_MS 20
#define LOGGED_FAILURES_MAX 16
/* A broker may be starting at the same time, so its absence is not logged for this long. */
#define GRACE_MS 2000

typedef enum {
    WORKING,
    DRAINING,   /* The running jobs may finish. */
    ABANDONING, /* The running jobs are killed and handed back. */
} phase_t;

struct dispatcher {
    dispatcher_options_t options;
    link_t *link;
    int64_t id;
    char *name;
    int64_t started_ms;
    int64_t lease_ms;
    phase_t phase;
    bool drained; /* An operator has told the brokers to give this worker no jobs. */
    bool has_joined;
    bool turned_away; /* A broker has refused the worker's key. */
    /* When to exit, even if no broker has heard that we are leaving. */
    int64_t give_up_at_ms;
    /* The worker does not say that it is leaving while it hands its services over, since the fleet
     * would then take them for lost. */
    bool is_handing_over;
    int64_t stopping_since_ms;

    held_jobs_t *held;
    credit_t credit;

    int64_t sync_at_ms;
    bool more_is_likely;       /* The last reply used all our credit. */
    zhashx_t *logged_failures; /* A set of the messages logged since the last good sync. */
    struct {
        bool under_way, leaving;
        message_id_t id;
        int64_t sequence, credit, resend_at_ms;
        size_t failures, update_count;
    } sync;
};

int dispatcher_new(const dispatcher_options_t *options, dispatcher_t **ret_dispatcher,
                   fault_t *fault)
{
    link_t *link;
    route_t route = worker_route(options->settings);
    if (!route.addresses)
        return fault_set(fault, -EINVAL,
                         "set REFLEX_BROKER and REFLEX_WORKER_KEY; `reflex worker enroll` prints "
                         "both");
    if (link_new(&route, &link, fault) < 0)
        return fault_code(fault);

    dispatcher_t *self = memory_new(1, sizeof(*self));
    *self = (dispatcher_t){*options,
                           link,
                           .lease_ms = options->settings->lease_ms,
                           .give_up_at_ms = INT64_MAX,
                           .held = held_jobs_new(options->jobs),
                           .credit = {options->slots},
                           .logged_failures = zhashx_new()};
    randombytes_buf(&self->id, sizeof(self->id));
    self->id = (self->id & INT64_MAX) | 1;
    self->name = process_name(getpid());
    *ret_dispatcher = self;
    return 0;
}

void dispatcher_destroy(dispatcher_t **self_p)
{
    dispatcher_t *self = *self_p;
    if (!self)
        return;
    for (job_update_t *update; (update = mailbox_take(self->options.updates));)
        job_update_destroy(&update);
    held_jobs_destroy(&self->held);
    zhashx_destroy(&self->logged_failures);
    link_destroy(&self->link);
    free(self->name);
    credit_free(&self->credit);
    memory_free(self_p);
}

int64_t dispatcher_id(const dispatcher_t *self)
{
    return self->id;
}

static void sync_by(dispatcher_t *self, int64_t at_ms)
{
    self->sync_at_ms = MIN(self->sync_at_ms, at_ms);
}

/* Returns when to look again. */
static int64_t hand_back_idle_jobs(dispatcher_t *self, int64_t now_ms)
{
    int64_t next_ms, wait_ms = self->phase == WORKING ? HAND_BACK_AFTER_MS : 0;
    if (held_jobs_hand_back(self->held, wait_ms, now_ms, &next_ms))
        sync_by(self, now_ms);
    return next_ms;
}

static void take_updates(dispatcher_t *self, int64_t now_ms)
{
    for (job_update_t *update; (update = mailbox_take(self->options.updates));) {
        held_jobs_add_update(self->held, update);
        sync_by(self, now_ms + LINGER_MS);
        if (update->is_result)
            credit_note_finish(&self->credit, update->trouble, now_ms);
    }
    bool has_cause =
        self->more_is_likely || held_jobs_update_count(self->held) > self->sync.update_count;
    if (has_cause && !self->sync.under_way && !self->sync.failures &&
        credit_is_running_low(&self->credit, held_jobs_unfinished(self->held), now_ms))
        sync_by(self, now_ms);
}

static void pack_sync(dispatcher_t *self, packer_t *out)
{
    pack_map(out, NULL);
    pack_int(out, "worker", self->id);
    pack_int(out, "sequence", self->sync.sequence);
    pack_string(out, "name", self->name);
    pack_int(out, "slots", self->options.slots);
    pack_string(out, "isolation", self->options.isolation);
    pack_string(out, "python", PYTHON_RELEASE);
    pack_array(out, "offers");
    for (bytes_t rest = self->options.offers, offer; bytes_split(&rest, ' ', &offer);)
        pack_text(out, NULL, offer);
    pack_end(out);
    pack_array(out, "features");
    for (size_t i = 0; i < ARRAY_LEN(worker_features); i++)
        pack_string(out, NULL, worker_features[i].name);
    pack_end(out);
    pack_string(out, "trouble", self->credit.trouble);
    pack_int(out, "credit", self->sync.credit);
    pack_bool(out, "leaving", self->sync.leaving);
    held_jobs_pack(self->held, self->sync.update_count, out);
    pack_end(out);
}

/* Returns false if there is no connection. */
static bool send_sync(dispatcher_t *self, int64_t now_ms)
{
    self->sync.id = message_id_new();
    self->sync.sequence++;
    self->sync.update_count = held_jobs_choose_updates(self->held);
    bool all_fit = self->sync.update_count == held_jobs_update_count(self->held);
    int64_t unfinished = held_jobs_unfinished(self->held);
    self->sync.credit =
        self->phase == WORKING && all_fit ? credit_wanted(&self->credit, unfinished, now_ms) : 0;
    self->sync.leaving =
        self->phase != WORKING && unfinished == 0 && all_fit && !self->is_handing_over;

    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(packer_free) packer_t request = {0};
    pack_sync(self, &arguments);
    message_pack_request(&request, &self->sync.id, OP_worker_sync, NULL, packer_bytes(&arguments));
    if (!link_send(self->link, packer_bytes(&request)))
        return false;
    self->sync.under_way = true;
    /* Only the reply to the latest sync counts, so a slow broker must get longer each time. */
    self->sync.resend_at_ms =
        now_ms + (MAX(self->lease_ms / 2, 1000) << MIN(self->sync.failures, 4));
    self->sync_at_ms = all_fit ? now_ms + self->lease_ms / HEARTBEATS_A_LEASE : now_ms;
    return true;
}

/* Logs each message only once until a sync succeeds, since the worker may go round its brokers many
 * times a second. */
static void log_failure(dispatcher_t *self, const char *why)
{
    self->has_joined = false;
    if (zhashx_size(self->logged_failures) < LOGGED_FAILURES_MAX &&
        zhashx_insert(self->logged_failures, why, self) == 0)
        log_about((subject_t){.peer = bytes_of(worker_route(self->options.settings).addresses)},
                  "warning", "sync_failed", "%s", why);
}

static void sync_failed(dispatcher_t *self, const char *why)
{
    log_failure(self, why);
    self->sync.under_way = false;
    self->sync.failures++;
    self->sync_at_ms = clock_ms() + MIN(RETRY_MS, self->lease_ms / HEARTBEATS_A_LEASE);
}

static void stop_job(dispatcher_t *self, wire_t *lease, void (*interrupt)(job_t *))
{
    if (held_jobs_stop(self->held, lease, interrupt))
        sync_by(self, clock_ms());
}

static void note_connection(dispatcher_t *self, wire_t *reply)
{
    if (!self->has_joined) {
        log_about((subject_t){.worker = bytes_of(self->name)}, "info", "connected",
                  "to the broker at %s", link_address(self->link));
        zhashx_purge(self->logged_failures);
    }
    if (wire_bool(reply, "drained") != self->drained)
        log_info(self->drained ? "resumed" : "drained", "an operator has had it take %s",
                 self->drained ? "jobs again" : "no more jobs");
    self->has_joined = true;
    self->drained = wire_bool(reply, "drained");
}

static void accept_reply(dispatcher_t *self, wire_t *reply)
{
    self->sync.under_way = false;
    self->sync.failures = 0;
    note_connection(self, reply);
    self->lease_ms = MAX(wire_int(reply, "lease_ms"), HEARTBEATS_A_LEASE);
    held_jobs_acknowledge(self->held, self->sync.update_count);
    self->sync.update_count = 0;
    WIRE_EACH (lease, reply, "revoked")
        stop_job(self, lease, job_drop);
    WIRE_EACH (lease, reply, "cancelled")
        stop_job(self, lease, job_cancel);

    self->more_is_likely =
        self->sync.credit > 0 && (int64_t)wire_count(reply, "jobs") == self->sync.credit;
    WIRE_EACH (entry, reply, "jobs") {
        job_t *job = self->phase == WORKING ? job_new(entry) : NULL;
        if (!job) {
            self->more_is_likely = false;
            break;
        }
        held_jobs_add(self->held, job);
    }
}

/* Returns true when the broker has acknowledged that we are leaving. */
static bool handle_event(dispatcher_t *self, link_event_t event)
{
    CLEANUP(message_destroy) message_t *message = event.message;
    fault_t fault;
    if (event.dropped)
        sync_failed(self, "the connection to the broker ended");
    self->turned_away |= event.turned_away;
    if (message && message_is_wake(message))
        sync_by(self, 0);
    if (!message || !self->sync.under_way || !message_answers(message, &self->sync.id))
        return false;
    if (message_fault(message, &fault) < 0) {
        sync_failed(self, fault.message);
        link_move_on(self->link);
        return false;
    }
    accept_reply(self, message_body(message));
    return self->sync.leaving;
}

static void stop(dispatcher_t *self, bool gently)
{
    if (self->phase == WORKING)
        self->stopping_since_ms = clock_ms();
    self->phase = gently && self->phase == WORKING ? DRAINING : ABANDONING;
    self->give_up_at_ms = INT64_MAX;
    log_info("stopping", self->phase == DRAINING ? "finishing the running jobs"
                                                 : "handing the running jobs back");
    if (self->phase == ABANDONING)
        held_jobs_drop_all(self->held);
}

/* Returns when to look again. */
static int64_t hand_services_over(dispatcher_t *self, broker_links_t *links, int64_t now_ms)
{
    self->is_handing_over = self->phase != WORKING && !self->turned_away &&
                            broker_links_hand_over(links) &&
                            now_ms < self->stopping_since_ms + HAND_OVER_MS;
    return self->is_handing_over ? now_ms + HAND_OVER_LOOK_MS : INT64_MAX;
}

static void prepare_to_leave(dispatcher_t *self, int64_t now_ms)
{
    if (self->phase == WORKING || held_jobs_unfinished(self->held) > 0 || self->is_handing_over ||
        self->give_up_at_ms != INT64_MAX)
        return;
    bool owes_results = self->phase == DRAINING && held_jobs_update_count(self->held) > 0;
    int64_t patience_ms = owes_results ? self->options.settings->patience_s * 1000 : LEAVE_MS;
    self->give_up_at_ms = now_ms + (self->turned_away ? 0 : patience_ms);
    sync_by(self, now_ms);
}

/* Returns when to look again. */
static int64_t sync_if_due(dispatcher_t *self, int64_t now_ms)
{
    if (self->sync.under_way && now_ms >= self->sync.resend_at_ms) {
        sync_failed(self, "the broker is slow to answer");
        link_move_on(self->link);
    }
    if (!self->sync.under_way && now_ms >= self->sync_at_ms && !send_sync(self, now_ms)) {
        if (link_trouble(self->link) && now_ms >= self->started_ms + GRACE_MS)
            log_failure(self, link_trouble(self->link));
        return INT64_MAX;
    }
    return self->sync.under_way ? self->sync.resend_at_ms : self->sync_at_ms;
}

int dispatcher_run(dispatcher_t *self, broker_links_t *links, int signals_fd, fault_t *fault)
{
    const int fds[] = {signals_fd, mailbox_fd(self->options.updates)};
    self->started_ms = clock_ms();
    for (int64_t now_ms = clock_ms(); now_ms < self->give_up_at_ms; now_ms = clock_ms()) {
        int signal_number = process_signals_wait(signals_fd, 0);
        if (signal_number || (self->turned_away && self->phase != ABANDONING))
            stop(self, signal_number == SIGTERM);
        take_updates(self, now_ms);
        int64_t wake_ms = hand_back_idle_jobs(self, now_ms);
        int64_t hand_over_ms = hand_services_over(self, links, now_ms);
        wake_ms = MIN(wake_ms, hand_over_ms);
        prepare_to_leave(self, now_ms);
        int64_t sync_ms = sync_if_due(self, now_ms);
        wake_ms = MIN(MIN(wake_ms, sync_ms), MIN(self->give_up_at_ms, now_ms + WAIT_MS_MAX));
        if (handle_event(self, link_wait(self->link, fds, ARRAY_LEN(fds), wake_ms - now_ms)))
            return 0;
    }
    return self->turned_away
               ? fault_set(fault, -EKEYREJECTED, "%s", credential_unknown(CREDENTIAL_WORKER))
               : 0;
}
