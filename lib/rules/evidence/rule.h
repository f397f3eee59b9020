/* The checks of evidence ask more of a change than its tests do. A job carries them out, and
 * reports what each has found. This module has the rules of checks.def, which say what is run at
 * each scrutiny, and what a finding then leads to. Pure.
 *
 * patch/checks/evidence.c and promotion/stages/evidence.c order the jobs, with the help of order.h.
 * verdict.h judges their reports. */
#pragma once
#include "rules/evidence/scrutiny.h"
#include "rules/flow/ruling.h"

typedef enum {
#define EVIDENCE(name, ...) EVIDENCE_##name,
#include "rules/evidence/checks.def"
#undef EVIDENCE
    EVIDENCE_COUNT,
} evidence_check_t;

typedef struct {
    const char *name;
    verdict_t at_standard, at_strict;
    /* It is run at every scrutiny. Its job needs no test's result, so it is not the others' job. */
    bool is_basic;
    /* The check measures a share, and its findings count only if that is below this threshold. */
    const char *minimum;
    /* If this is set, it takes the threshold's place at `strict`. A share that reaches it, but not
     * the threshold, is judged as at `standard`. */
    double strict_minimum;
    /* A section's doubt makes its check wait, except at `tests`. With this, a doubt that comes
     * with no finding does so only at `strict`. */
    bool bears_doubt;
} evidence_rule_t;

extern const evidence_rule_t evidence_rules[EVIDENCE_COUNT];

/* Returns the verdict for a finding, which is VERDICT_SKIPPED if the check is not to be run. */
verdict_t evidence_rule_penalty(const evidence_rule_t *self, scrutiny_t scrutiny);

/* Whether the check with this name is one of evidence that is not run on these terms. */
bool evidence_rule_is_off(const char *name, const json_t *terms);

/* For a check that has a minimum. Returns the least share that passes. */
double evidence_rule_minimum(const evidence_rule_t *self, const json_t *terms);

/* Returns the purpose of the task that carries out the check. */
const char *evidence_rule_purpose(const evidence_rule_t *self);
