/* The stage `approval` says whether a person must decide, and later what that person decided. */
#include "rules/promotion/facts.h"

static void add_ground(buffer_t *text, json_t *list, const char *ground)
{
    buffer_join(text, "; ", bytes_of(ground));
    json_array_append_new(list, json_string(ground));
}

static void list_grounds(const facts_t *facts, buffer_t *text, json_t *list)
{
    const promotion_facts_t *version = facts->promotion;
    const struct {
        bool holds;
        const char *ground;
    } grounds[] = {
        {version->dangerous, "it is tagged dangerous"},
        {version->auto_generated, "it is auto-generated"},
        {version->requested_by_bot && !version->auto_generated, "a bot asks for it"},
        {json_is_true(json_object_get(version->terms, "ask_person")) && !version->requested_by_bot,
         "the request asks for one, as an assistant's always does"},
        {version->admin_only, "it, or the version that it replaces, is admin-only"},
        {version->loosens_class, "an approver had made this reflex restricted"},
        {version->wants_network && version->network_allowed, "it has been allowed the network"},
        {version->wants_network && !version->network_allowed,
         "it asks for ALLOW_EXTERNAL, and has no network until `reflex allow`"},
    };
    for (size_t i = 0; i < ARRAY_LEN(grounds); i++)
        if (grounds[i].holds)
            add_ground(text, list, grounds[i].ground);
    CLEANUP(buffer_free) buffer_t widening = {0};
    widening_explain(version->asked, version->served, &widening);
    if (widening.size > 0)
        add_ground(text, list, widening.data);

    static const char *const plainer[STAGE_COUNT] = {
        [STAGE_edge_cases] = "it has not been seen to work",
        [STAGE_security] = "it has security findings",
        [STAGE_coverage] = "its tests are not known to run enough of what has changed",
        [STAGE_special_cases] = "it may recognise its tests' inputs",
        [STAGE_behaviour] = "it may behave differently, in a way that no test claims",
        [STAGE_memory] = "it is not known to work with the main memory's tables",
        [STAGE_speed] = "it may be much slower",
        [STAGE_replay] = "it may answer real inputs differently",
    };
    for (stage_t stage = 0; stage < STAGE_approval; stage++) {
        CLEANUP(memory_free)
        char *ground = string_format("its stage %s waits", promotion_checklist.checks[stage].name);
        if (facts->verdicts[stage].verdict == VERDICT_WAITING)
            add_ground(text, list, plainer[stage] ? plainer[stage] : ground);
    }
    /* Using the model needs nobody's approval by itself, but whoever decides should know of it. */
    if (version->uses_model && text->size > 0)
        add_ground(text, list, "its runs will spend the model's tokens");
    CLEANUP(buffer_free) buffer_t exposure = {0};
    widening_describe_exposure(version->asked.grants, &exposure);
    if (exposure.size > 0 && text->size > 0)
        add_ground(text, list, exposure.data);
}

/* An approval covers only the verdicts that were there when it was given. */
static bool has_unseen_doubt(const facts_t *facts)
{
    for (stage_t stage = 0; stage < STAGE_approval; stage++)
        if (facts->verdicts[stage].verdict == VERDICT_WAITING && !facts->verdicts[stage].is_waived)
            return true;
    return false;
}

void stage_approval(const facts_t *facts, ruling_t *ruling)
{
    CLEANUP(buffer_free) buffer_t grounds = {0};
    json_t *list = json_array();
    list_grounds(facts, &grounds, list);
    ruling->evidence = json_pack("{s:o}", "grounds", list);

    const decision_t *decision = &facts->decision;
    bool is_denied = decision->kind == DECISION_DENIED;
    if (is_denied || (decision->kind == DECISION_APPROVED && !has_unseen_doubt(facts)))
        ruling_give(ruling, is_denied ? VERDICT_FAILED : VERDICT_PASSED, "%s by %.*s%s%.*s",
                    is_denied ? "denied" : "approved", BYTES_FORMAT(decision->by),
                    decision->reason.size > 0 ? ": " : "", BYTES_FORMAT(decision->reason));
    else if (grounds.size > 0)
        ruling_give(ruling, VERDICT_WAITING, "a person must decide: %s", grounds.data);
    else
        ruling_give(ruling, VERDICT_SKIPPED, "not needed");
}
