#include "flows/retest.h"

#include "rules/evidence/scrutiny.h"
#include "rules/patch/approval.h"
#include "rules/patch/findings.h"
#include "store/bot.h"
#include "store/chunk.h"

/* Each retest tells the bot once more whether the hidden tests pass. So a retest takes an attempt
 * if the bot has asked for it, and none if an operator has. */
static int check_attempts(db_t *db, row_t original, fault_t *fault)
{
    row_t task =
        db_query(db, hidden_task_find, row_value(original, "task"), row_value(original, "bot_id"));
    if (row_exists(task) && row_number(task, "used") < row_number(task, "attempts"))
        return 0;
    return fault_set(fault, -EPERM,
                     "patch %" PRId64 " must be tested again on the branch, and the bot has no "
                     "attempts left at the task '%.*s'; an operator can land it",
                     row_number(original, "id"), ROW_FORMAT(original, "task"));
}

int retest_add(const flow_t *patch, const trunk_t *trunk, int64_t token_id, int64_t *ret_id,
               fault_t *fault)
{
    db_t *db = patch->db;
    row_t original = db_query(db, retest_original, value_number(patch->id), value_number(token_id));
    bool takes_attempt = row_bytes(original, "task").data && row_number(original, "is_for_bot");
    if (takes_attempt && check_attempts(db, original, fault) < 0)
        return fault_code(fault);

    bytes_t bot = row_bytes(original, "bot");
    in_force_t terms = bot_patch_terms(db, bot);
    if (scrutiny_raise(terms.values, row_bytes(original, "scrutiny"), fault) < 0)
        return fault_code(fault);
    flow_t retest = flow_add(db, patch->type, (job_owner_t){token_id, bot_labels(db, terms.values)},
                             (audience_t){AUDIENCE_BOT, bot});
    db_send(db, retest_add, value_number(retest.id), value_number(patch->id),
            value_text(db_json_text(db, terms.values)), value_number(terms.version),
            value_number(trunk->project_id), value_number(takes_attempt));
    trunk_await_lander(db, trunk->project_id, retest.id);
    *ret_id = retest.id;
    return 0;
}

void retest_carry_approval(review_t *review, size_t place, const ruling_t *ruling)
{
    flow_t *flow = review->flow;
    db_t *db = flow->db;
    if (ruling->verdict != VERDICT_WAITING)
        return;
    const char *check = patch_checklist.checks[place].name;
    row_t approved =
        db_query(db, retest_approval_find, value_number(flow->id), value_string(check));
    bytes_t lists;
    fault_t unused; /* Without the lists nothing is carried over, and a person is asked. */
    if (!row_bytes(approved, "lists").data ||
        chunk_read(db, row_bytes(approved, "lists"), &lists, &unused) < 0)
        return;

    const json_t *evidence = db_json(db, row_bytes(approved, "evidence"));
    shown_t seen = {json_object_get(evidence, "reasons"), evidence, db_json(db, lists),
                    row_bytes(approved, "base")};
    const survey_report_t *base = jobs_survey(&review->facts.tasks, PURPOSE_SURVEY_BASE);
    shown_t now = {ruling->reasons, ruling->evidence,
                   db_json_keep(db, findings_lists(&review->facts)),
                   bytes_of(base ? base->tree : NULL)};
    if (!approval_holds(seen, now, row_number(approved, "bot_chose_base")))
        return;
    const char *note = db_format(db, "%.*s approved this in patch %" PRId64,
                                 ROW_FORMAT(approved, "approver"), row_number(approved, "id"));
    db_send(db, retest_approval_carry, value_number(flow->id), value_string(check),
            row_value(approved, "id"), value_string(note));
    review->facts.verdicts[place].is_waived = true;
    flow_audit(flow, 0, "approval_carried", bytes_of(db_format(db, "%s: %s", check, note)));
}
