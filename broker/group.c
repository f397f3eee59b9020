#include "broker/group.h"

#include <sodium.h>

#include "base/log.h"
#include "broker/capacity.h"
#include "broker/ops/sync.h"
#include "broker/serve.h"

#define GROUP_CALLS_MAX 256
/* This bound keeps a flood of submissions from making one transaction outlast the leases. */
#define GROUP_COST_MAX (2 * MIB)

typedef struct {
    bool may_lease; /* false while the disk is too full for a job to start */
    call_t *calls[GROUP_CALLS_MAX];
    size_t count, cost;
} group_t;

/* Waits up to `timeout_ms` for a first call, and then takes those that have already arrived. */
static void gather(group_t *self, mailbox_t *calls, int64_t timeout_ms)
{
    for (call_t *call; self->count < GROUP_CALLS_MAX && self->cost < GROUP_COST_MAX &&
                       (call = mailbox_wait(calls, timeout_ms));
         timeout_ms = 0) {
        self->calls[self->count++] = call;
        self->cost += call->cost;
    }
}

/* Stores the submissions, then every worker's reports at once, and then leases jobs. Every broker
 * takes its locks in that order, and a sync can take the jobs that its own group has made ready.
 * For that reason a group with a submission also takes in, once, the calls that have reached
 * `latecomers` meanwhile: a worker that was woken for the submission may be among them. */
static int execute(db_t *db, group_t *self, mailbox_t *latecomers, bool row_by_row)
{
    call_t *syncs[GROUP_CALLS_MAX];
    size_t sync_count = 0, first_count = self->count;
    for (size_t i = 0; i < self->count; i++) {
        call_t *call = self->calls[i];
        call->status = serve_admit(call, db);
        if (call->status == 0 && call->op == OP_worker_sync)
            worker_sync_gather(syncs, &sync_count, call);
        else if (call->status == 0 && serve_execute(call) < 0)
            return fault_code(&call->fault);
        if (latecomers && i + 1 == first_count && sync_count < first_count)
            gather(self, latecomers, 0);
    }
    int r = worker_sync_exchange(db, syncs, sync_count, self->may_lease, row_by_row);
    for (size_t i = 0; r == 0 && i < sync_count; i++)
        r = serve_execute(syncs[i]);
    return r;
}

static int commit(db_t *db, group_t *self, mailbox_t *latecomers, fault_t *fault)
{
    db_begin(db);
    return db_finish(db, execute(db, self, latecomers, !latecomers), fault);
}

/* If the group fails, each call is tried alone, so that one bad request or row holds up no other.
 */
static void serve_group(db_t *db, group_t *self, mailbox_t *latecomers)
{
    fault_t fault = {0};
    int r = commit(db, self, latecomers, &fault);
    for (size_t i = 0; i < self->count; i++) {
        call_t *call = self->calls[i];
        if (r == -ENOTCONN)
            call->fault = fault;
        int own = r == 0 || r == -ENOTCONN
                      ? r
                      : commit(db, &(group_t){self->may_lease, {call}, 1}, NULL, &call->fault);
        call->status = own < 0 ? own : call->status;
        if (call->status == 0 && call->op == OP_worker_sync)
            worker_sync_log(call);
    }
}

/* A sync that the database held up has renewed no lease, though its worker was not silent. */
static bool has_missed_sync(const group_t *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->calls[i]->op == OP_worker_sync && db_may_pass(self->calls[i]->status))
            return true;
    return false;
}

/* Writes the broker's heartbeat, and logs when the database goes or comes back. */
static void beat(db_t *db, int64_t broker_id, bool *missed_a_sync, bool *reachable)
{
    fault_t fault;
    lease_note_listener(db, broker_id, db_settings(db)->advertise, *missed_a_sync);
    bool reached = db_finish(db, 0, &fault) == 0;
    *missed_a_sync &= !reached;
    if (reached && !*reachable)
        log_info("database_reachable", "the database answers again");
    if (!reached && *reachable)
        log_warning("database_unreachable", "%s", fault.message);
    *reachable = reached;
}

static void watch_disk(const settings_t *settings, bool *was_full)
{
    fault_t why;
    bool is_full = capacity_check_disk(settings, &why) < 0;
    if (is_full && !*was_full)
        log_warning("disk_full", "%s", why.message);
    *was_full = is_full;
}

void group_serve(db_t *db, mailbox_t *calls, mailbox_t *finished)
{
    int64_t broker_id, beat_at_ms = 0;
    int64_t beat_every_ms = db_settings(db)->lease_ms / HEARTBEATS_A_LEASE;
    bool reachable = true, missed_a_sync = false, disk_is_full = false;
    disk_gauge_t gauge = {0};
    randombytes_buf(&broker_id, sizeof(broker_id));
    while (!mailbox_is_closed(calls)) {
        group_t group = {0};
        gather(&group, calls, beat_at_ms - clock_ms());
        /* While calls pile up, a worker that seems silent may only be waiting in line. The broker
         * then skips its heartbeat, so that no lease expires. */
        bool keeps_up =
            group.count == 0 || clock_ms() - group.calls[0]->received_ms < beat_every_ms;
        if (clock_ms() >= beat_at_ms && keeps_up) {
            beat(db, broker_id, &missed_a_sync, &reachable);
            watch_disk(db_settings(db), &disk_is_full);
            beat_at_ms = clock_ms() + beat_every_ms;
        }
        if (group.count > 0) {
            group.may_lease = capacity_may_start_jobs(&gauge, db_settings(db), clock_ms());
            serve_group(db, &group, calls);
        }
        missed_a_sync |= has_missed_sync(&group);
        for (size_t i = 0; i < group.count; i++)
            mailbox_put(finished, group.calls[i]);
    }
    if (reachable && db_settings(db)->advertise) {
        lease_note_listener(db, broker_id, NULL, false);
        db_finish(db, 0, &(fault_t){0}); /* If this fails, the address lapses by itself. */
    }
}
