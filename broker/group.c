#include "broker/group.h"

#include <sodium.h>

#include "base/log.h"
#include "broker/ops/sync.h"
#include "broker/room.h"

#define GROUP_CALLS_MAX 256
/* So that a flood of submissions cannot make one transaction outlast the leases. */
#define GROUP_COST_MAX (2 * MIB)

/* Submissions, then every worker's reports at once, then leases: each broker takes its locks in
 * that order, and a sync can take the jobs that its own group has made ready. */
static int execute(db_t *db, call_t **calls, size_t count, bool row_by_row)
{
    call_t **syncs = db_alloc(db, count, sizeof(call_t *));
    size_t sync_count = 0;
    for (size_t i = 0; i < count; i++) {
        calls[i]->status = call_admit(calls[i], db);
        if (calls[i]->status < 0)
            continue;
        if (calls[i]->op == OP_worker_sync)
            syncs[sync_count++] = calls[i];
        else if (call_execute(calls[i]) < 0)
            return fault_code(&calls[i]->fault);
    }
    int r = worker_sync_record(db, syncs, sync_count, row_by_row);
    for (size_t i = 0; r == 0 && i < sync_count; i++)
        r = call_execute(syncs[i]);
    return r;
}

static int commit(db_t *db, call_t **calls, size_t count, bool row_by_row, fault_t *fault)
{
    db_begin(db);
    return db_finish(db, execute(db, calls, count, row_by_row), fault);
}

/* If the group fails, each call is tried alone, so that one bad request or row holds up no other.
 */
static void serve_group(db_t *db, call_t **calls, size_t count)
{
    fault_t fault = {0};
    int r = commit(db, calls, count, false, &fault);
    for (size_t i = 0; i < count; i++) {
        call_t *call = calls[i];
        if (r == -ENOTCONN)
            call->fault = fault;
        int own = r == 0 || r == -ENOTCONN ? r : commit(db, &call, 1, true, &call->fault);
        call->status = own < 0 ? own : call->status;
        if (call->status == 0 && call->op == OP_worker_sync)
            worker_sync_log(call);
    }
}

static void beat(db_t *db, int64_t broker_id, bool *reachable)
{
    fault_t fault;
    lease_note_listener(db, broker_id, db_settings(db)->advertise);
    bool reached = db_finish(db, 0, &fault) == 0;
    if (reached && !*reachable)
        log_info("database_reachable", "the database answers again");
    if (!reached && *reachable)
        log_warning("database_unreachable", "%s", fault.message);
    *reachable = reached;
}

static void watch_disk(const settings_t *settings, bool *was_full)
{
    fault_t why;
    bool is_full = room_check_disk(settings, &why) < 0;
    if (is_full && !*was_full)
        log_warning("disk_full", "%s", why.message);
    *was_full = is_full;
}

static size_t gather(mailbox_t *calls, int64_t timeout_ms, call_t **group)
{
    size_t count = 0, cost = 0;
    for (call_t *call = mailbox_wait(calls, timeout_ms); call;) {
        group[count++] = call;
        cost += call->cost;
        call = count < GROUP_CALLS_MAX && cost < GROUP_COST_MAX ? mailbox_take(calls) : NULL;
    }
    return count;
}

void group_serve(db_t *db, mailbox_t *calls, mailbox_t *finished)
{
    int64_t broker_id, beat_at_ms = 0;
    int64_t beat_every_ms = db_settings(db)->lease_ms / HEARTBEATS_A_LEASE;
    bool reachable = true, disk_is_full = false;
    randombytes_buf(&broker_id, sizeof(broker_id));
    while (!mailbox_is_closed(calls)) {
        call_t *group[GROUP_CALLS_MAX];
        size_t count = gather(calls, beat_at_ms - clock_ms(), group);
        /* With a backlog, a worker that seems silent may only be waiting in line. */
        bool keeps_up = count == 0 || clock_ms() - group[0]->received_ms < beat_every_ms;
        if (clock_ms() >= beat_at_ms && keeps_up) {
            beat(db, broker_id, &reachable);
            watch_disk(db_settings(db), &disk_is_full);
            beat_at_ms = clock_ms() + beat_every_ms;
        }
        if (count > 0)
            serve_group(db, group, count);
        for (size_t i = 0; i < count; i++)
            mailbox_put(finished, group[i]);
    }
    if (reachable && db_settings(db)->advertise) {
        lease_note_listener(db, broker_id, NULL);
        db_finish(db, 0, &(fault_t){0}); /* or else its address lapses by itself */
    }
}
