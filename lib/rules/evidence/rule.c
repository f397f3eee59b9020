#include "rules/evidence/rule.h"

const evidence_rule_t evidence_rules[EVIDENCE_COUNT] = {
#define EVIDENCE(name, standard, strict, ...) \
    {#name, VERDICT_##standard, VERDICT_##strict, __VA_ARGS__},
#include "rules/evidence/checks.def"
#undef EVIDENCE
};

verdict_t evidence_rule_penalty(const evidence_rule_t *self, scrutiny_t scrutiny)
{
    if (scrutiny == SCRUTINY_STRICT)
        return self->at_strict;
    return scrutiny == SCRUTINY_STANDARD || self->is_basic ? self->at_standard : VERDICT_SKIPPED;
}

bool evidence_rule_is_off(const char *name, const json_t *terms)
{
    for (evidence_check_t check = 0; check < EVIDENCE_COUNT; check++)
        if (string_is(name, evidence_rules[check].name))
            return evidence_rule_penalty(&evidence_rules[check], scrutiny_of(terms)) ==
                   VERDICT_SKIPPED;
    return false;
}

double evidence_rule_minimum(const evidence_rule_t *self, const json_t *terms)
{
    double threshold = json_number_value(json_object_get(terms, self->minimum));
    return scrutiny_of(terms) == SCRUTINY_STRICT ? MAX(threshold, self->strict_minimum) : threshold;
}

const char *evidence_rule_purpose(const evidence_rule_t *self)
{
    return self->is_basic ? "static" : "evidence";
}
