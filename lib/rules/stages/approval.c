/* approval: whether a person must decide, and what they decided. */
#include "rules/stage.h"

static void list_grounds(const dossier_t *dossier, buffer_t *text, json_t *list)
{
    const struct {
        bool holds;
        const char *ground;
    } grounds[] = {
        {dossier->dangerous, "it is tagged dangerous"},
        {dossier->auto_generated, "it is auto-generated"},
        {dossier->requested_by_bot && !dossier->auto_generated, "a bot asks for it"},
        {dossier->admin_only, "it, or the version that it replaces, is admin-only"},
        {dossier->loosens_class, "an approver had made this reflex restricted"},
        {dossier->wants_network && dossier->network_allowed, "it has been allowed the network"},
        {dossier->wants_network && !dossier->network_allowed,
         "it asks for ALLOW_EXTERNAL, and has no network until `reflex allow`"},
        {dossier->verdicts[STAGE_edge_cases] == VERDICT_WAITING, "it has not been seen to work"},
        {dossier->verdicts[STAGE_security] == VERDICT_WAITING, "it has security findings"},
    };
    for (size_t i = 0; i < ARRAY_LEN(grounds); i++) {
        if (grounds[i].holds) {
            buffer_join(text, "; ", bytes_of(grounds[i].ground));
            json_array_append_new(list, json_string(grounds[i].ground));
        }
    }
}

void stage_approval(const dossier_t *dossier, ruling_t *ruling)
{
    CLEANUP(buffer_free) buffer_t grounds = {0};
    json_t *list = json_array();
    list_grounds(dossier, &grounds, list);
    ruling->evidence = json_pack("{s:o}", "grounds", list);

    /* Whichever stage waits, a person must. */
    for (stage_t stage = 0; stage < STAGE_approval; stage++)
        if (grounds.size == 0 && dossier->verdicts[stage] == VERDICT_WAITING)
            buffer_format(&grounds, "its stage %s waits", stage_name(stage));

    if (dossier->decision.data)
        ruling_give(ruling,
                    bytes_is(dossier->decision, "approved") ? VERDICT_PASSED : VERDICT_FAILED,
                    "%.*s by %.*s%s%.*s", BYTES_FORMAT(dossier->decision),
                    BYTES_FORMAT(dossier->decided_by), dossier->reason.size > 0 ? ": " : "",
                    BYTES_FORMAT(dossier->reason));
    else if (grounds.size > 0)
        ruling_give(ruling, VERDICT_WAITING, "a person must decide: %s", grounds.data);
    else
        ruling_give(ruling, VERDICT_SKIPPED, "not needed");
}
