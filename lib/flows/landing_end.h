/* Ends a landing. Whoever decides that a landing is over calls this: its own step, a lander, or a
 * broker at a person's request. So the outcome, the audit entry, the notification and what a revert
 * teaches the bot are written together, and once. */
#pragma once
#include "flows/flow.h"

typedef struct {
    /* FLOW_PASSED means that it has landed. The others are FLOW_FAILED, FLOW_NOT_JUDGED and
     * FLOW_CANCELLED. */
    flow_state_t state;
    bytes_t commit;   /* The commit that the remote has, if it has landed. */
    bytes_t reason;   /* Why it has not landed, in words for the user. */
    int64_t token_id; /* Who has cancelled it, or 0 for the fleet. */

    /* These are for a landing that has failed. Its tests and paths are those of its row's
     * `failure_on_branch`, or else of its `failure`. */
    bytes_t clash_commit;
    int64_t clash_patch_id; /* If it is 0, the patch that landed as `clash_commit` is looked up. */
} landing_outcome_t;

/* Ends the locked flow, and returns whether that has changed anything. A landing that has ended
 * stays as it is, except that one which was cancelled or has failed can still turn out to have
 * landed, since the remote is the truth. A later request for the same patch is then cancelled.
 *
 * The row loses its payloads, so read the candidate's tarball first. Jobs that no other open flow
 * waits for are cancelled. A revert that lands locks its bot. The caller wakes the lander
 * afterwards, since the lander's lock comes last. */
bool landing_end(flow_t *flow, landing_outcome_t outcome);
