/* approval: whether a person must decide, and what they decided. */
#include "rules/stage.h"

static bool findings_wait(const dossier_t *dossier)
{
    for (stage_t stage = 0; stage < STAGE_approval; stage++)
        if (dossier->verdicts[stage] == VERDICT_WAITING)
            return true;
    return false;
}

static void list_grounds(const dossier_t *dossier, buffer_t *text, json_t *list)
{
    const struct {
        bool holds;
        const char *ground;
    } grounds[] = {
        {dossier->dangerous, "it is tagged dangerous"},
        {dossier->auto_generated, "it is auto-generated"},
        {dossier->requested_by_bot && !dossier->auto_generated, "a bot asks for it"},
        {dossier->declared_admin_only, "it is admin-only"},
        {dossier->wants_network, "it asks for ALLOW_EXTERNAL"},
        {findings_wait(dossier), "it has security findings"},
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
