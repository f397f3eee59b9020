/* What the checks of the landing queue know of a candidate, and how they order jobs on it. Pure.
 *
 * A candidate is judged as a patch whose base is its parent, on the terms of the accepted verdict
 * that its landing rests on. So `facts->patch` is filled in too, and the gate's own checks and
 * comparisons do most of the work. The difference is that nobody is asked: what a person has let
 * through in the verdict is let through again, and any other doubt fails the candidate. */
#pragma once
#include "rules/patch/facts.h"

/* One check of the accepted verdict. */
typedef struct {
    bool is_waived; /* A person has let its doubts or its failure through. */
    bool has_failed;
    const json_t *evidence;
} accepted_check_t;

typedef struct landing_facts {
    bytes_t candidate_tarball;
    bool is_revert; /* The candidate undoes the patch that the verdict is of. */

    /* The accepted verdict, as rules/patch/findings.h has stored it. */
    const json_t *summary, *lists;
    accepted_check_t checks[CHECK_COUNT];
} landing_facts_t;

/* Makes the verdict's terms those of the queue, which measures no ROI and has its own reruns. */
void landing_adapt_terms(json_t *terms);

/* Returns the hash of the tree "before" or "after" the patch in a verdict's summary, or NULL. */
const char *landing_judged_tree(const json_t *summary, const char *side);

/* Orders a run of the suite, for one of the purposes of rules/patch/jobs.h that come in pairs.
 * `of_base` is the first of the pair, and `purpose` is either. `more` is as for patch_order_run().
 */
order_t *landing_order_run(const facts_t *facts, ruling_t *ruling, purpose_t of_base,
                           purpose_t purpose, int64_t round, json_t *more);
