#include "rules/evidence/order.h"

#include <math.h>

/* Unless evidence_budget_s is set, the budget is the suite's own time, within these bounds. */
#define BUDGET_S_MIN 2.0
#define BUDGET_S_MAX 60.0
/* Unpacking, patching and building the two sides come on top of the budget. */
#define SPARE_S 30.0

/* A basic check must not be cut short by a small budget, since it would let broken code through. */
static double budget_s(const evidence_order_t *self, const evidence_rule_t *rule)
{
    const json_t *given = json_object_get(self->terms, "evidence_budget_s");
    double wanted = json_is_number(given)
                        ? json_number_value(given)
                        : fmin(fmax(self->suite_ms / 1000, BUDGET_S_MIN), BUDGET_S_MAX);
    if (rule->is_basic)
        wanted = fmax(wanted, BUDGET_S_MAX);
    return fmin(wanted, (double)self->timeout_ms_max / 1000 / 2);
}

json_t *evidence_order_inputs(const evidence_order_t *self, const evidence_rule_t *rule)
{
    json_t *checks = json_array();
    json_t *inputs =
        json_pack("{s:o, s:f, s:O*, s:[], s:[], s:[]}", "checks", checks, "budget_s",
                  budget_s(self, rule), "slowdown_max",
                  json_object_get(self->terms, "slowdown_max"), "tolerated", "fixed", "claimed");
    for (evidence_check_t check = 0; check < EVIDENCE_COUNT; check++) {
        const evidence_rule_t *each = &evidence_rules[check];
        if (each->is_basic == rule->is_basic && !self->is_skipped[check] &&
            evidence_rule_penalty(each, scrutiny_of(self->terms)) != VERDICT_SKIPPED)
            json_array_append_new(checks, json_string(each->name));
        if (each->minimum)
            json_object_set_new(inputs, each->minimum,
                                json_real(evidence_rule_minimum(each, self->terms)));
    }
    return inputs;
}

int64_t evidence_order_timeout_ms(const evidence_order_t *self, const evidence_rule_t *rule)
{
    double wanted_ms = 2 * (1000 * budget_s(self, rule) + self->suite_ms) + 1000 * SPARE_S;
    return (int64_t)fmin(wanted_ms, (double)self->timeout_ms_max);
}
