#include "worker/dispatcher.h"

#include <czmq.h>
#include <sodium.h>

#include "base/log.h"
#include "base/process.h"
#include "worker/job.h"
#include "worker/route.h"

/* Besides a job for each slot, a worker takes as many as it has just finished in this much time.
 * So quick jobs come and go in batches, and slow ones wait in the fleet's queue, not in ours. */
#define AHEAD_WINDOW_MS 100
#define AHEAD_MAX 128
/* One that has waited here this long goes back, for a worker with a free slot. */
#define HAND_BACK_AFTER_MS 250
/* How long a report may wait for company while the slots have work. */
#define LINGER_MS 80
#define RETRY_MS 100
/* A worker that can start no cell tries one job this often. */
#define REST_MS 1000
#define LEAVE_MS 2000
#define COMPLAINTS_MAX 16
/* A broker that starts with us may take this long before it is worth a word. */
#define GRACE_MS 2000

typedef enum {
    WORKING,
    DRAINING,
    ABANDONING,
} phase_t;

struct dispatcher {
    dispatcher_options_t options;
    link_t *link;
    int64_t id;
    char *name;
    int64_t started_ms;
    int64_t lease_ms;
    phase_t phase;
    bool drained; /* the broker gives it no jobs */
    bool has_joined;
    bool turned_away;
    int64_t give_up_at_ms; /* on the broker, once there is nothing left to do but tell it */

    zlistx_t *held; /* job_t, until its result is acknowledged */
    int64_t unfinished;
    zlistx_t *reports; /* job_update_t, in order, until acknowledged */
    int64_t finish_times_ms[AHEAD_MAX];
    size_t finish_count;
    char *trouble; /* why the last job could get no cell; or NULL */
    int64_t rest_until_ms;

    int64_t sync_at_ms;
    bool more_is_likely;  /* the last reply used all our credit */
    zhashx_t *complaints; /* its keys */
    struct {
        bool under_way, leaving;
        message_id_t id;
        int64_t sequence, credit, resend_at_ms;
        size_t failures, report_count;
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
                           .held = zlistx_new(),
                           .reports = zlistx_new(),
                           .complaints = zhashx_new()};
    zlistx_set_destructor(self->held, (zlistx_destructor_fn *)job_destroy);
    zlistx_set_destructor(self->reports, (zlistx_destructor_fn *)job_update_destroy);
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
    zlistx_destroy(&self->reports);
    zlistx_destroy(&self->held);
    zhashx_destroy(&self->complaints);
    link_destroy(&self->link);
    free(self->name);
    free(self->trouble);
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

static int64_t ahead(const dispatcher_t *self, int64_t now_ms)
{
    int64_t count = 0;
    for (size_t i = 0; i < MIN(self->finish_count, AHEAD_MAX); i++)
        count += self->finish_times_ms[i] > now_ms - AHEAD_WINDOW_MS;
    /* The job that has just ended on each slot says nothing of how long it took. */
    return MAX(count - self->options.slots, 0);
}

static int64_t spare_capacity(const dispatcher_t *self, int64_t now_ms)
{
    int64_t wanted =
        self->trouble ? now_ms >= self->rest_until_ms : self->options.slots + ahead(self, now_ms);
    return MAX(0, MIN(wanted - self->unfinished, SYNC_JOBS_MAX));
}

static void note_health(dispatcher_t *self, job_update_t *update, int64_t now_ms)
{
    if (update->trouble && !string_is(update->trouble, self->trouble))
        log_error("cannot_start_cells", "%s", update->trouble);
    free(self->trouble);
    self->trouble = update->trouble;
    update->trouble = NULL;
    self->rest_until_ms = now_ms + REST_MS;
}

static bool is_running_low(const dispatcher_t *self, int64_t now_ms)
{
    return self->unfinished < self->options.slots + ahead(self, now_ms) / 4;
}

/* The broker takes back whatever a sync does not list. */
static void forget(dispatcher_t *self, job_t *job)
{
    self->unfinished -= !job->finished;
    zlistx_delete(self->held, zlistx_find(self->held, job));
}

/* False if a slot has it. */
static bool withdraw(dispatcher_t *self, job_t *job)
{
    job->started = job->started || !mailbox_withdraw(self->options.jobs, job);
    return !job->started;
}

/* Returns when to look again. */
static int64_t hand_back_idle_jobs(dispatcher_t *self, int64_t now_ms)
{
    for (job_t *job = zlistx_first(self->held); job;) {
        if (!job->started && self->phase == WORKING &&
            now_ms < job->received_ms + HAND_BACK_AFTER_MS)
            return job->received_ms + HAND_BACK_AFTER_MS;
        if (withdraw(self, job)) {
            forget(self, job);
            sync_by(self, now_ms);
            job = zlistx_first(self->held);
        } else {
            job = zlistx_next(self->held);
        }
    }
    return INT64_MAX;
}

static void take_updates(dispatcher_t *self, int64_t now_ms)
{
    for (job_update_t *update; (update = mailbox_take(self->options.updates));) {
        zlistx_add_end(self->reports, update);
        sync_by(self, now_ms + LINGER_MS);
        if (!update->is_result)
            continue;
        update->job->started = update->job->finished = true;
        self->unfinished--;
        note_health(self, update, now_ms);
        self->finish_times_ms[self->finish_count++ % AHEAD_MAX] = now_ms;
    }
    bool has_cause = self->more_is_likely || zlistx_size(self->reports) > self->sync.report_count;
    if (has_cause && !self->sync.under_way && !self->sync.failures && is_running_low(self, now_ms))
        sync_by(self, now_ms);
}

/* As many reports as fit, from the front, so that a job's logs never come after its result. */
static size_t count_fitting_reports(dispatcher_t *self)
{
    size_t count = 0, size = 0;
    LIST_EACH (job_update_t, update, self->reports) {
        if (count == SYNC_ITEMS_MAX || size >= MESSAGE_BYTES_FULL)
            break;
        count++;
        size += update->item.buffer.size;
        if (update->is_result)
            update->job->reported = true;
    }
    return count;
}

static void pack_reports(dispatcher_t *self, packer_t *out, const char *key, bool results)
{
    size_t left = self->sync.report_count;
    pack_array(out, key);
    LIST_EACH (job_update_t, update, self->reports) {
        if (left-- == 0)
            break;
        if (update->is_result == results && update->item.buffer.size > 0)
            pack_encoded(out, NULL, packer_bytes(&update->item));
    }
    pack_end(out);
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
    pack_string(out, "trouble", self->trouble);
    pack_int(out, "credit", self->sync.credit);
    pack_bool(out, "leaving", self->sync.leaving);
    pack_reports(self, out, "logs", false);
    pack_reports(self, out, "results", true);
    pack_array(out, "held");
    LIST_EACH (job_t, job, self->held) {
        if (!job->reported) {
            job_begin_item(job, out);
            pack_end(out);
        }
    }
    pack_end(out);
    pack_end(out);
}

/* False if there is no connection. */
static bool send_sync(dispatcher_t *self, int64_t now_ms)
{
    self->sync.id = message_id_new();
    self->sync.sequence++;
    self->sync.report_count = count_fitting_reports(self);
    bool all_fit = self->sync.report_count == zlistx_size(self->reports);
    self->sync.credit = self->phase == WORKING && all_fit ? spare_capacity(self, now_ms) : 0;
    self->sync.leaving = self->phase != WORKING && self->unfinished == 0 && all_fit;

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

/* Each thing once until a sync succeeds: it may go round its brokers many times a second. */
static void complain(dispatcher_t *self, const char *why)
{
    self->has_joined = false;
    if (zhashx_size(self->complaints) < COMPLAINTS_MAX &&
        zhashx_insert(self->complaints, why, self) == 0)
        log_about((subject_t){.peer = bytes_of(worker_route(self->options.settings).addresses)},
                  "warning", "sync_failed", "%s", why);
}

static void sync_failed(dispatcher_t *self, const char *why)
{
    complain(self, why);
    self->sync.under_way = false;
    self->sync.failures++;
    self->sync_at_ms = clock_ms() + MIN(RETRY_MS, self->lease_ms / HEARTBEATS_A_LEASE);
}

/* A job that no slot has yet is handed back, and `interrupt` stops any other. */
static void stop_job(dispatcher_t *self, wire_t *lease, void (*interrupt)(job_t *))
{
    LIST_EACH (job_t, job, self->held) {
        if (job->id != wire_int(lease, "job") || job->attempt != wire_int(lease, "attempt"))
            continue;
        if (withdraw(self, job)) {
            forget(self, job);
            sync_by(self, clock_ms());
        } else {
            interrupt(job);
        }
        return;
    }
}

static void note_connection(dispatcher_t *self, wire_t *reply)
{
    if (!self->has_joined) {
        log_about((subject_t){.worker = bytes_of(self->name)}, "info", "connected",
                  "to the broker at %s", link_address(self->link));
        zhashx_purge(self->complaints);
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
    for (; self->sync.report_count > 0; self->sync.report_count--) {
        CLEANUP(job_update_destroy) job_update_t *update = zlistx_detach(self->reports, NULL);
        if (update->is_result)
            forget(self, update->job);
    }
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
        zlistx_add_end(self->held, job);
        self->unfinished++;
        mailbox_put(self->options.jobs, job);
    }
}

/* True when the broker has acknowledged our leaving. */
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
    self->phase = gently && self->phase == WORKING ? DRAINING : ABANDONING;
    self->give_up_at_ms = INT64_MAX;
    log_info("stopping", self->phase == DRAINING ? "finishing the running jobs"
                                                 : "handing the running jobs back");
    if (self->phase == ABANDONING)
        LIST_EACH (job_t, job, self->held)
            job_drop(job);
}

static void prepare_to_leave(dispatcher_t *self, int64_t now_ms)
{
    if (self->phase == WORKING || self->unfinished > 0 || self->give_up_at_ms != INT64_MAX)
        return;
    bool owes_results = self->phase == DRAINING && zlistx_size(self->reports) > 0;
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
            complain(self, link_trouble(self->link));
        return INT64_MAX;
    }
    return self->sync.under_way ? self->sync.resend_at_ms : self->sync_at_ms;
}

int dispatcher_run(dispatcher_t *self, int signals_fd, fault_t *fault)
{
    const int fds[] = {signals_fd, mailbox_fd(self->options.updates)};
    self->started_ms = clock_ms();
    for (int64_t now_ms = clock_ms(); now_ms < self->give_up_at_ms; now_ms = clock_ms()) {
        int signal_number = process_signals_wait(signals_fd, 0);
        if (signal_number || (self->turned_away && self->phase != ABANDONING))
            stop(self, signal_number == SIGTERM);
        take_updates(self, now_ms);
        int64_t wake_ms = hand_back_idle_jobs(self, now_ms);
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
