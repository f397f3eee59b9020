/* Ends the landings that cannot land. One that fails on the tip leaves the line at once, so that it
 * holds up no other. The lander then bisects the commits that the branch has gained since the patch
 * was judged, to tell its sender which of them it clashes with. */
#pragma once
#include "scheduler/landing/branch.h"

/* Takes the entry out of line, and keeps what it has failed with. */
int failure_begin(const branch_t *branch, const queue_entry_t *entry, fault_t *fault);
/* Narrows the search by the last probe's result, and then makes the next probe or ends the landing.
 * Each round halves the commits, so a thousand of them take ten rounds. */
int failure_bisect(const branch_t *branch, const line_t *line, const queue_entry_t *entry,
                   fault_t *fault);
/* Ends the landing as not judged. */
int failure_give_up(const branch_t *branch, const queue_entry_t *entry, fault_t *fault);
