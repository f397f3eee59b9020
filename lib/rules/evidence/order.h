/* What a patch and a promotion have in common when they order an evidence job: which checks it is
 * to carry out, the thresholds that it needs, and how long it may take. Pure. */
#pragma once
#include "rules/evidence/rule.h"

typedef struct {
    const json_t *terms;
    double suite_ms;        /* How long the tests took, or may take if they have not yet run. */
    int64_t timeout_ms_max; /* The longest time limit that the fleet gives a job. */
    bool is_skipped[EVIDENCE_COUNT]; /* An admin has asked to skip the check. */
} evidence_order_t;

/* Returns the arguments for the run() of the job that carries out `rule`, as a new object. */
json_t *evidence_order_inputs(const evidence_order_t *self, const evidence_rule_t *rule);

/* Returns that job's time limit. The job keeps to its budget by itself, so this is far longer. */
int64_t evidence_order_timeout_ms(const evidence_order_t *self, const evidence_rule_t *rule);
