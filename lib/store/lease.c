#include "store/lease.h"

#include "store/ending.h"

/* For one claim, whose cost grows faster than its size. */
#define CLAIM_JOBS_MAX 128

void lease_renew(db_t *db, worker_t *workers, size_t count)
{
    static const Oid types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT,   TYPE_BIGINT,
                                TYPE_TEXT,   TYPE_BIGINT, TYPE_BIGINT, TYPE_TEXT,
                                TYPE_TEXT,   TYPE_TEXT,   TYPE_BIGINT};
    table_t table = db_table(db, types, ARRAY_LEN(types));
    for (const worker_t *it = workers; it < workers + count; it++)
        table_add(&table, value_number(it->id), value_number(it->sequence), value_text(it->name),
                  value_number(it->slots), value_text(it->isolation),
                  value_number(db_settings(db)->lease_ms), value_number(!it->leaving),
                  value_text(it->trouble), value_text(it->python), value_text(it->offers),
                  value_id(it->key_id));
    ROWS_EACH (row, db_run_table(db, SQL_worker_touch, &table)) {
        worker_t *worker = &workers[row_number(row, "place") - 1];
        worker->stands = true;
        worker->is_new = row_number(row, "is_new");
        worker->is_drained = row_number(row, "drained");
    }
}

void lease_hold(db_t *db, const worker_t *workers, size_t count, const array_t *reported)
{
    array_t *ids = db_array(db, TYPE_BIGINT), *holders = db_array(db, TYPE_BIGINT),
            *jobs = db_array(db, TYPE_BIGINT), *attempts = db_array(db, TYPE_BIGINT);
    for (const worker_t *it = workers; it < workers + count; it++) {
        array_add(ids, value_number(it->id));
        for (size_t i = 0; i < it->held_count; i++) {
            array_add(holders, value_number(it->id));
            array_add(jobs, value_number(it->held[i].job_id));
            array_add(attempts, value_number(it->held[i].attempt));
        }
    }
    if (count > 0)
        db_send(db, queue_hold, value_array(ids), value_array(holders), value_array(jobs),
                value_array(attempts), value_array(reported));
}

/* Returns whether a job waits for its last attempt. */
static bool reconcile(db_t *db, worker_t *workers, size_t count)
{
    array_t *ids = db_array(db, TYPE_BIGINT), *places = db_array(db, TYPE_BIGINT),
            *jobs = db_array(db, TYPE_BIGINT), *attempts = db_array(db, TYPE_BIGINT);
    for (worker_t *it = workers; it < workers + count; it++) {
        array_add(ids, value_number(it->id));
        it->revoked = db_alloc(db, it->held_count, sizeof(lease_t));
        it->cancelled = db_alloc(db, it->held_count, sizeof(lease_t));
        for (size_t i = 0; i < it->held_count; i++) {
            array_add(places, value_number(it - workers + 1));
            array_add(jobs, value_number(it->held[i].job_id));
            array_add(attempts, value_number(it->held[i].attempt));
        }
    }
    row_t first = db_query(db, queue_reconcile, value_array(ids), value_array(places),
                           value_array(jobs), value_array(attempts));
    db_news(db)->queued += row_number(first, "returned");
    if (row_bytes(first, "cancelled").data)
        ending_record_cancelled(db, row_value(first, "cancelled"));
    for (row_t row = first; row_number(row, "place"); row.index++) {
        worker_t *it = &workers[row_number(row, "place") - 1];
        lease_t lease = {it->id, row_number(row, "job"), row_number(row, "attempt")};
        if (row_number(row, "is_cancelled"))
            it->cancelled[it->cancelled_count++] = lease;
        else if (row_number(row, "alone"))
            it->credit = 0;
        else
            it->revoked[it->revoked_count++] = lease;
    }
    return row_number(first, "last_attempt_waits");
}

/* Each of the `chosen` jobs goes to the worker whose place in `workers` is next in `turns`. */
static void grant(db_t *db, row_t chosen, worker_t *workers, const array_t *ids,
                  const array_t *turns)
{
    if (!row_bytes(chosen, "jobs").data)
        return;
    row_t leased =
        db_query(db, queue_lease, value_array(ids), row_value(chosen, "jobs"), value_array(turns));
    ROWS_EACH (row, leased) {
        worker_t *it = &workers[row_number(row, "taker") - 1];
        if (it->granted_count++ == 0)
            it->granted = row;
    }
    news_t *news = db_news(db);
    if ((int64_t)rows_count(leased) < row_number(chosen, "count"))
        news_add_queued(news, 0, true); /* dealt to one that has declined it; another may try */
    else if (rows_count(leased) < turns->count) /* no more were there, so nobody need be woken */
        news->queued -= MIN(news->queued, (int64_t)rows_count(leased));
}

/* After a worker's death, a job's last attempt runs alone. So a job that kills workers takes no
 * other job's last attempt with it, and only the guilty one is lost. Returns whether this worker
 * has taken such a job, or is emptying itself for one. */
static bool reserve(db_t *db, worker_t *worker)
{
    row_t reserved = db_query(db, queue_reserve, value_number(worker->id),
                              value_number(worker->held_count == 0));
    array_t *id = db_array(db, TYPE_BIGINT), *turn = db_array(db, TYPE_BIGINT);
    array_add(id, value_number(worker->id));
    array_add(turn, value_number(1));
    if (worker->held_count == 0)
        grant(db, reserved, worker, id, turn);
    return row_exists(reserved);
}

/* One claim for the first worker and those after it that offer the same. They get a job each in
 * turn, from a changing start, so that one that has declined a job is not always dealt it. */
static void claim(db_t *db, worker_t *workers, bool *is_served, size_t count)
{
    array_t *ids = db_array(db, TYPE_BIGINT), *takers = db_array(db, TYPE_BIGINT),
            *turns = db_array(db, TYPE_BIGINT);
    size_t *places = db_alloc(db, count, sizeof(*places)), taker_count = 0;
    int64_t credit = 0;
    for (size_t i = 0; i < count && credit < CLAIM_JOBS_MAX; i++) {
        array_add(ids, value_number(workers[i].id));
        if (is_served[i] || !bytes_equal(workers[i].offers, workers->offers))
            continue;
        is_served[i] = true;
        array_add(takers, value_number(workers[i].id));
        places[taker_count++] = i;
        credit += workers[i].credit;
    }
    for (size_t step = 0; taker_count > 0 && (int64_t)turns->count < credit; step++) {
        size_t place = places[(step + (size_t)workers->sequence % taker_count) % taker_count];
        if ((int64_t)(step / taker_count) < workers[place].credit)
            array_add(turns, value_number((int64_t)place + 1));
    }
    grant(db,
          db_query(db, queue_choose, value_number(credit), value_array(takers),
                   value_text(workers->offers)),
          workers, ids, turns);
}

void lease_exchange(db_t *db, worker_t *workers, size_t count)
{
    bool last_attempt_waits = count > 0 && reconcile(db, workers, count);
    bool *is_served = db_alloc(db, count, sizeof(*is_served));
    for (size_t i = 0; i < count; i++) {
        /* Nothing would ever expire the leases of a worker that has left. */
        if (workers[i].leaving || workers[i].is_drained)
            workers[i].credit = 0;
        is_served[i] = workers[i].credit == 0 || (last_attempt_waits && reserve(db, &workers[i]));
    }
    for (size_t i = 0; i < count; i++)
        if (!is_served[i])
            claim(db, &workers[i], &is_served[i], count - i);
}

size_t lease_spend(db_t *db, lease_t lease, bytes_t reason)
{
    row_t spent = db_query(db, queue_spend, value_number(lease.worker_id), value_id(lease.job_id),
                           value_number(lease.attempt), value_text(reason));
    ROWS_EACH (job, spent) {
        if (row_number(job, "is_cancelled"))
            ending_record_cancelled(db, row_value(job, "jobs"));
        else
            db_news(db)->queued++;
    }
    return rows_count(spent);
}

void lease_note_listener(db_t *db, int64_t broker_id, const char *address, bool missed_a_sync)
{
    int64_t gap_ms_max = missed_a_sync ? 0 : db_settings(db)->lease_ms / 2;
    db_query(db, broker_beat, value_number(broker_id), value_number(gap_ms_max),
             value_string(address));
}
