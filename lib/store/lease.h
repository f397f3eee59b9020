/* A lease says which worker holds which job. A broker calls these functions for each group of
 * workers' syncs, to renew their leases and to lease them more jobs. All times are the database's.
 */
#pragma once
#include "store/db.h"

typedef struct {
    int64_t worker_id;
    int64_t job_id;
    int64_t attempt;
} lease_t;

/* What a worker says in a sync, and what comes of it. */
typedef struct {
    int64_t id;
    int64_t key_id; /* 0 on a Unix socket */
    int64_t sequence;
    bytes_t name;
    int64_t slots;
    bytes_t isolation;
    bytes_t trouble;
    bytes_t python;
    bytes_t offers; /* separated by spaces */
    bool leaving;
    lease_t *held;
    size_t held_count;
    int64_t credit; /* lease_exchange() makes it 0 for one that may take nothing */

    /* Set by lease_renew(). */
    bool stands; /* unless a later sync came first, or the id is that of another key's worker */
    bool is_new, is_drained;

    /* Set by lease_exchange(). */
    lease_t *revoked; /* of those that it holds */
    size_t revoked_count;
    lease_t *cancelled; /* of those that it holds: it is to stop them, and report */
    size_t cancelled_count;
    row_t granted; /* the first of its rows of queue_lease.sql */
    size_t granted_count;
} worker_t;

/* These take all the workers of a group, so that a sync costs rows and not statements. The first
 * renews all their leases. */
void lease_renew(db_t *db, worker_t *workers, size_t count);
/* Locks the jobs that they report on, `reported`, and those that they no longer hold. It comes
 * before any change to those jobs, so that a sync and a cancel take their locks in the same order.
 */
void lease_hold(db_t *db, const worker_t *workers, size_t count, const array_t *reported);
/* Makes the database agree with what each holds, and leases each up to `credit` more jobs. */
void lease_exchange(db_t *db, worker_t *workers, size_t count);

/* Ends a lease as the fleet's fault, which uses up an attempt. A job id of 0 means all of that
 * worker's. Returns how many ended. A job that was cancelled ends with its lease. */
size_t lease_spend(db_t *db, lease_t lease, bytes_t reason);

/* Says that a broker is listening for workers. Leases expire only while one is. `address` is where
 * other hosts reach it, or NULL. `missed_a_sync` starts its time of listening afresh. */
void lease_note_listener(db_t *db, int64_t broker_id, const char *address, bool missed_a_sync);
