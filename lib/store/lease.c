#include "store/lease.h"

renewal_t lease_renew(db_t *db, const worker_t *worker)
{
    row_t row =
        db_query(db, worker_touch, value_number(worker->id), value_number(worker->sequence),
                 value_text(worker->name), value_number(worker->slots),
                 value_text(worker->isolation), value_number(db_settings(db)->lease_ms),
                 value_number(!worker->leaving), value_text(worker->trouble),
                 value_text(worker->python), value_array(worker->offers), value_id(worker->key_id));
    return (renewal_t){row_exists(row), row_number(row, "is_new"), row_number(row, "drained")};
}

/* After a worker's death, a job's last attempt runs alone. So a job that kills workers takes no
 * other job's last attempt with it, and only the guilty one is lost. */
static row_t choose(db_t *db, int64_t worker_id, bool is_empty, bool last_attempt_waits,
                    int64_t credit)
{
    if (last_attempt_waits) {
        row_t reserved =
            db_query(db, queue_reserve, value_number(worker_id), value_number(is_empty));
        if (row_exists(reserved))
            return is_empty ? reserved : (row_t){0};
    }
    return db_query(db, queue_choose, value_number(credit), value_number(worker_id));
}

lease_changes_t lease_exchange(db_t *db, int64_t worker_id, const lease_t *held, size_t held_count,
                               int64_t credit)
{
    array_t *jobs = db_array(db, TYPE_BIGINT), *attempts = db_array(db, TYPE_BIGINT);
    for (size_t i = 0; i < held_count; i++) {
        array_add(jobs, value_number(held[i].job_id));
        array_add(attempts, value_number(held[i].attempt));
    }
    value_t worker = value_number(worker_id);
    row_t queue = db_query(db, queue_reconcile, worker, value_array(jobs), value_array(attempts));
    db_news(db)->queued += row_number(queue, "returned");

    lease_changes_t changes = {db_alloc(db, held_count, sizeof(lease_t))};
    row_t checked = {0};
    if (held_count > 0)
        checked = db_query(db, queue_check_held, worker, value_array(jobs), value_array(attempts));
    ROWS_EACH (row, checked) {
        if (!row_number(row, "stands"))
            changes.revoked[changes.revoked_count++] =
                (lease_t){worker_id, row_number(row, "job"), row_number(row, "attempt")};
        if (row_number(row, "alone"))
            credit = 0;
    }
    if (credit == 0)
        return changes;

    row_t chosen =
        choose(db, worker_id, held_count == 0, row_number(queue, "last_attempt_waits"), credit);
    if (row_bytes(chosen, "jobs").data)
        changes.granted = db_query(db, queue_lease, worker, row_value(chosen, "jobs"));
    return changes;
}

size_t lease_spend(db_t *db, lease_t lease, bytes_t reason)
{
    size_t count =
        rows_count(db_query(db, queue_spend, value_number(lease.worker_id), value_id(lease.job_id),
                            value_number(lease.attempt), value_text(reason)));
    db_news(db)->queued += (int64_t)count;
    return count;
}

void lease_note_listener(db_t *db, int64_t broker_id, const char *address)
{
    db_query(db, broker_beat, value_number(broker_id), value_number(db_settings(db)->lease_ms / 2),
             value_string(address));
}
