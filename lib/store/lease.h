/* Which worker holds which job. All times are the database's. */
#pragma once
#include "store/db.h"

typedef struct {
    int64_t worker_id;
    int64_t job_id;
    int64_t attempt;
} lease_t;

typedef struct {
    int64_t id;
    int64_t key_id; /* 0 on a Unix socket */
    int64_t sequence;
    bytes_t name;
    int64_t slots;
    bytes_t isolation;
    bytes_t trouble;
    bytes_t python;
    const array_t *offers;
    bool leaving;
} worker_t;

typedef struct {
    bool stands; /* unless a later sync came first, or the id is that of another key's worker */
    bool is_new, is_drained;
} renewal_t;

/* Renews all of a worker's leases. */
renewal_t lease_renew(db_t *db, const worker_t *worker);

typedef struct {
    lease_t *revoked; /* of those that it holds */
    size_t revoked_count;
    row_t granted; /* the rows of queue_lease.sql */
} lease_changes_t;

/* Makes the database agree with what a worker holds, and leases it up to `credit` more jobs. */
lease_changes_t lease_exchange(db_t *db, int64_t worker_id, const lease_t *held, size_t held_count,
                               int64_t credit);

/* Ends a lease as the fleet's fault, which uses up an attempt. A job id of 0 means all of that
 * worker's. Returns how many ended. */
size_t lease_spend(db_t *db, lease_t lease, bytes_t reason);

/* Says that a broker is listening for workers. Leases expire only while one is. `address` is where
 * other hosts reach it, or NULL. */
void lease_note_listener(db_t *db, int64_t broker_id, const char *address);
