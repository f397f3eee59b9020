/* A lander's dealings with the project's branch: it fetches, gives the tip to the flows that wait
 * for it, and pushes. Only this module records a landing as landed, and only once the remote has
 * its commit. */
#pragma once
#include "scheduler/landing/line.h"

typedef struct {
    claim_t *claim;
    mirror_t *mirror; /* It is NULL until the first fetch. */
    object_id_t tip;  /* It is empty whenever the lander must fetch to know it. */
    /* While the remote is being asked, these say for what, and when to tell users that it is slow.
     */
    const char *request;
    int64_t slow_at_ms;
    /* So many pushes in the place of this tip have had no answer. */
    int unanswered;
    object_id_t unanswered_tip;
} branch_t;

/* Lists the patches and CI runs that wait for the tip, as a PostgreSQL array, which is absent if
 * there are none. Only a fetch that begins afterwards may serve them. */
int branch_list_waiting(const branch_t *self, buffer_t *out, fault_t *fault);
int branch_serve_waiting(const branch_t *self, bytes_t waiting, fault_t *fault);

/* Fetches, and records the tip with whatever earlier pushes have landed. The mirror is opened in
 * `folder` if it is not open yet. */
int branch_fetch(branch_t *self, const char *folder, fault_t *fault);

/* Gives a commit's tarball. It packs the commit unless the database has that already. */
int branch_tarball(const branch_t *self, const char *commit, buffer_t *out, fault_t *fault);

/* Pushes the candidate of `last`, with those of all the entries in line ahead of it. */
int branch_push(branch_t *self, const queue_t *queue, const queue_entry_t *last, fault_t *fault);
