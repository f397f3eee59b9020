/* A review takes a flow through its checklist (rules/flow/check.h) for one step: it asks each check
 * that is due, stores the verdicts, and queues the jobs of the first check that needs any, along
 * with those of the checks that start with it.
 * Promotions and patches are reviewed in the same way, and differ in their facts and in what they
 * do with the result. */
#pragma once
#include "flows/flow.h"

typedef struct review review_t;

struct review {
    flow_t *flow;
    facts_t facts; /* The caller adds the facts of the candidate. */
    /* A job has finished, or a check has judged something. It is false if the step only carries
     * out a person's decision, and skips the checks that have nothing to do. */
    bool has_news;

    /* If this is set, it is called before each check is asked. It may rule in the check's place,
     * and may do what a pure check cannot. It returns 1 to go on, or 0 if the flow must wait. */
    int (*before_check)(review_t *self, size_t place, ruling_t *ruling, fault_t *fault);
    /* If this is set, it is called once a check's verdict is stored, and may waive the verdict. */
    void (*after_check)(review_t *self, size_t place, const ruling_t *ruling);
    void *context;
};

/* Loads the verdicts so far, and reads the outputs that the remaining checks need. That can take
 * long, so call it before taking any lock that others want. */
review_t review_open(flow_t *flow);

/* Asks the checks, and gives the state that the flow has reached. The caller puts it in that state.
 */
int review_run(review_t *self, flow_state_t *ret_state, fault_t *fault);

/* Fails the check at `place` without asking it, and marks the checks without a verdict as not
 * reached. */
void review_fail(review_t *self, size_t place, const char *detail);

/* Returns the place of the check that failed the flow, or that ended it as not judged. */
size_t review_find_cause(const review_t *self);

/* Prepares the stored verdicts for the step after a person's decision. An approval waives those
 * that wait, and with `overruled` also those that failed, whose details gain that text. */
void review_apply_decision(flow_t *flow, bool approves, const char *overruled);
