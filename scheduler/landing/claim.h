/* A claim makes one thread the lander of one project. Every write of that lander goes through this
 * module, and commits only if the claim still stands. So a lander that has been taken over, as
 * after a long pause, changes nothing.
 *
 * A broker also ends the claim when the project gets a new URL, branch or credential. The next
 * lander then starts afresh, so none has to notice such a change in the middle of its work. */
#pragma once
#include "base/mailbox.h"
#include "base/payload.h"
#include "scheduler/landing/connections.h"

typedef struct {
    const settings_t *settings;
    connections_t *connections;
    int64_t project_id;
    int64_t number;   /* The value of `lander.claim`. */
    mailbox_t *wakes; /* It is closed once the claim is over. */
} claim_t;

#define claim_is_over(self) mailbox_is_closed((self)->wakes)

/* These bracket a unit that only reads. The failures are those of connections_finish(). */
db_t *claim_read(const claim_t *self);
int claim_finish(const claim_t *self, db_t *db, fault_t *fault);

/* These bracket a transaction. It is rolled back if `status` is negative, or if the claim is over,
 * which gives -ECANCELED. */
db_t *claim_begin(const claim_t *self);
int claim_commit(const claim_t *self, db_t *db, int status, fault_t *fault);

/* Returns a store that borrows a connection for each chunk. */
chunk_store_t claim_chunk_store(claim_t *self);

/* Gives up the claim, and has another lander asked for. */
void claim_abandon(const claim_t *self);
/* Gives up the claim on a project that needs no lander, unless `lander.wakes` has grown past
 * `wakes`. Returns 1 if it has given the claim up. */
int claim_release(const claim_t *self, int64_t wakes, fault_t *fault);
