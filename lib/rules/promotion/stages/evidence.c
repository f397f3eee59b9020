/* The checks of evidence, as stages of a promotion. This file orders their jobs on the version and
 * the one that serves, and rules/evidence/ has all that they share with a patch's. */
#include "base/payload.h"
#include "base/text.h"
#include "rules/evidence/order.h"
#include "rules/evidence/verdict.h"
#include "rules/promotion/facts.h"

#define PINS_MAX 20

static void add_sample(buffer_t *list, bytes_t inputs)
{
    if (inputs.size > 0 && !payload_is_reference(inputs))
        buffer_join(list, ",", inputs);
}

/* The samples are added as text, since they may hold numbers that a json_t cannot. */
static bytes_t inputs_of(const promotion_facts_t *version, const json_t *common, arena_t *arena)
{
    CLEANUP(buffer_free) buffer_t samples = {0};
    ITEMS_EACH (sample, version->samples)
        add_sample(&samples, *sample);
    for (size_t i = 0; i < MIN(version->pins.count, PINS_MAX); i++)
        add_sample(&samples, version->pins.items[i].inputs);

    buffer_t text = {0};
    buffer_format(&text, "{\"samples\":[%.*s],", BYTES_FORMAT(samples));
    if (version->proposed.data) {
        buffer_format(&text, "\"proposed\":");
        text_add_json(&text, version->proposed);
        buffer_format(&text, ",");
    }
    buffer_add(&text, bytes_slice(arena_json_text(arena, common), strlen("{"), SIZE_MAX));
    return arena_keep_buffer(arena, &text);
}

static void judge(const facts_t *facts, const evidence_rule_t *rule, ruling_t *ruling)
{
    const promotion_facts_t *version = facts->promotion;
    /* A promotion with no scrutiny among its terms was asked for before these stages existed. If a
     * person has approved it, it has been through all the stages that it had. */
    if (!json_object_get(version->terms, TERM_SCRUTINY) &&
        facts->decision.kind == DECISION_APPROVED) {
        ruling_give(ruling, VERDICT_SKIPPED, "it was judged before this check existed");
        return;
    }
    if (evidence_verdict_give(rule, version->terms, &facts->tasks, ruling))
        return;
    const task_t *suite = tasks_find(&facts->tasks, PURPOSE_SUITE);
    evidence_order_t order = {version->terms, suite ? suite->wall_ms : 0, version->timeout_ms_max};
    for (evidence_check_t check = 0; check < EVIDENCE_COUNT; check++) {
        bytes_t name = bytes_of(evidence_rules[check].name);
        order.is_skipped[check] = version->skips[checklist_find(&promotion_checklist, name)];
    }
    json_auto_t *common = evidence_order_inputs(&order, rule);
    job_spec_t job =
        promotion_job(version, KIND_REFLEX_EVIDENCE, inputs_of(version, common, &ruling->arena));
    job.mounts.files = version->evidence_files;
    job.limits.timeout_ms = evidence_order_timeout_ms(&order, rule);
    ruling_order(ruling, (order_t){evidence_rule_purpose(rule), job});
}

#define EVIDENCE(name, ...) \
    void stage_##name(const facts_t *facts, ruling_t *ruling) \
    { \
        judge(facts, &evidence_rules[EVIDENCE_##name], ruling); \
    }
#include "rules/evidence/checks.def"
#undef EVIDENCE
