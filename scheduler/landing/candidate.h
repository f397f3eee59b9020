/* Makes a landing's candidate in the mirror, and stores it for the landing's flow to judge. The
 * queue and the bisection both make their candidates here. */
#pragma once
#include "scheduler/landing/branch.h"

/* The bisection's bounds, as in the table `landing`, and how it probes between them. */
typedef struct {
    const char *good, *bad;
    bool needs_tests; /* Otherwise a candidate passes if it merges. */
} probe_t;

/* Makes the entry's candidate on `parent`. `probe` is NULL for an entry in line. A fault of the
 * patch is stored as the landing's failure, and is no error. */
int candidate_make(const branch_t *branch, const line_t *line, const queue_entry_t *entry,
                   const char *parent, const probe_t *probe, fault_t *fault);
/* Makes the stored candidate again. If it comes out otherwise, it is discarded. */
int candidate_restore(const branch_t *branch, const line_t *line, const queue_entry_t *entry,
                      fault_t *fault);
/* Stops the candidate's jobs, and sets the landing back to the stage `ready`. */
int candidate_discard(const branch_t *branch, const queue_entry_t *entry, fault_t *fault);
/* Has the same candidate judged again after a pause. Those behind it then need no new ones. */
int candidate_retry(const branch_t *branch, const queue_entry_t *entry, fault_t *fault);
