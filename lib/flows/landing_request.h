/* The way into a project's queue, and the way out of it at a person's request.
 *
 * A landing rests on a verdict on the branch: its patch's own, or that of a retest (retest.h).
 * Until that verdict is `accepted`, the landing is in the stage `judging` and takes no steps. The
 * patch gate moves it on from here, and flows/landing.h takes it further.
 *
 * Users name a landing by its patch, so each function takes the patch's flow, which the caller has
 * locked. That lock puts the requests about one patch in order. */
#pragma once
#include "flows/flow.h"
#include "store/trunk.h"

/* These two queue a patch for the branch, if the token may land it. The patch's bot and the project
 * must be locked. A patch that is queued already, or has landed, stays as it is. */
int landing_request(const flow_t *patch, const trunk_t *trunk, int64_t token_id, fault_t *fault);
/* The patch has only just been submitted, and is to land if it is accepted. */
int landing_request_if_accepted(const flow_t *patch, const trunk_t *trunk, int64_t token_id,
                                fault_t *fault);

/* Queues the revert of a patch that has landed, unless that is queued already. */
int landing_request_revert(const flow_t *patch, int64_t token_id, bytes_t reason, fault_t *fault);

/* Cancels the patch's open landing or revert, along with its retest. `token_id` is 0 for the fleet.
 * Returns 1 if there was one. It is refused while a push may have put the commit on the branch. */
int landing_cancel(const flow_t *patch, int64_t token_id, bytes_t reason, fault_t *fault);

/* Locks and returns the landing that waits for the verdict of this patch or retest. Its id is 0 if
 * there is none. Call it before the bot is locked. */
flow_t landing_lock_waiting(const flow_t *judged);
/* Moves that landing on, now that the patch has ended or waits for a person. `why` is the first
 * reason of its verdict, or NULL. */
void landing_follow_verdict(flow_t *landing, const flow_t *judged, const char *why);
