#include "rules/evidence/scrutiny.h"

static const char *const names[SCRUTINY_COUNT] = {"tests", "standard", "strict"};

const char *scrutiny_name(scrutiny_t self)
{
    return names[self];
}

int scrutiny_parse(bytes_t name, scrutiny_t *ret_self, fault_t *fault)
{
    for (scrutiny_t each = 0; each < SCRUTINY_COUNT; each++) {
        if (name.size == strlen(names[each]) &&
            strncasecmp(name.data, names[each], name.size) == 0) {
            *ret_self = each;
            return 0;
        }
    }
    return fault_set(fault, -EINVAL, "scrutiny must be tests, standard or strict, not '%.*s'",
                     BYTES_FORMAT(name));
}

scrutiny_t scrutiny_of(const json_t *terms)
{
    scrutiny_t self = SCRUTINY_TESTS;
    fault_t unused;
    scrutiny_parse(bytes_of(json_string_value(json_object_get(terms, TERM_SCRUTINY))), &self,
                   &unused);
    return self;
}

int scrutiny_raise(json_t *terms, bytes_t asked, fault_t *fault)
{
    scrutiny_t present = scrutiny_of(terms), wanted = present;
    if (asked.data && scrutiny_parse(asked, &wanted, fault) < 0)
        return fault_code(fault);
    if (wanted > present) {
        json_object_set_new(terms, TERM_SCRUTINY, json_string(names[wanted]));
        json_object_set_new(json_object_get(terms, "sources"), TERM_SCRUTINY,
                            json_string("request"));
    }
    return wanted < present;
}

json_t *scrutiny_terms(const json_t *thresholds)
{
    static const char *const keys[] = {TERM_SCRUTINY, "coverage_min", "slowdown_max",
                                       "mutation_min", "evidence_budget_s"};
    json_t *terms = json_object();
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        json_object_set(terms, keys[i], json_object_get(thresholds, keys[i]));
    return terms;
}
