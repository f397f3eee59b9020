#include "store/patch.h"

#include "rules/bot/limits.h"
#include "rules/bot/policy.h"
#include "store/chunk.h"
#include "store/journal.h"

static void learn(db_t *db, row_t patch, const char *verdict, double roi_delta)
{
    json_t *table =
        db_json(db, row_bytes(db_query(db, policy_table, row_value(patch, "bot")), "table"));
    bytes_t state = row_bytes(patch, "policy_state"), strategy = row_bytes(patch, "strategy");
    double value =
        policy_learn(db_settings(db), table, state.data, strategy.data,
                     policy_reward(string_is(verdict, PATCH_ACCEPTED), roi_delta), verdict);
    db_query(db, policy_put, row_value(patch, "bot_id"), value_text(state), value_text(strategy),
             value_real(value));
}

/* The first statement locks the bot, and so orders the updates of its policy. */
static void settle(db_t *db, row_t patch, const char *verdict, bool is_blameless, double roi_delta)
{
    db_query(db, patch_settle, row_value(patch, "id"), value_string(verdict),
             value_number(!is_blameless));
    if (!is_blameless && !string_is(verdict, PATCH_WAITING) && row_bytes(patch, "strategy").data)
        learn(db, patch, verdict, roi_delta);
    news_add_job(db_news(db), row_number(patch, "id"));
}

static void audit(db_t *db, row_t patch, int64_t token_id, const char *action, bytes_t detail)
{
    journal_audit(db, (audit_t){token_id, action, .subject_id = row_number(patch, "id"),
                                .detail = detail, .bot_id = row_number(patch, "bot_id")});
}

void patch_conclude(db_t *db, row_t patch, const judgment_t *judgment)
{
    int64_t id = row_number(patch, "id");
    const char *why = json_string_value(json_array_get(judgment->reasons, 0));
    db_query(db, patch_judge, value_number(id), value_text(db_json_text(db, judgment->summary)),
             value_binary(chunk_keep(db, db_json_text(db, judgment->lists))));
    settle(db, patch, judgment->verdict, judgment->is_blameless,
           figure_in(json_object_get(judgment->summary, "delta"), measure_name(MEASURE_ROI)));
    if (string_is(judgment->verdict, PATCH_WAITING))
        journal_notify_of_bot(
            db, "approval_needed", row_number(patch, "bot_id"), id,
            db_format(db, "has a patch that waits: %s; see `reflex approvals %" PRId64 "`", why,
                      id));
    else
        audit(db, patch, 0, db_format(db, "patch_%s", judgment->verdict), bytes_of(why));
}

void patch_decide(db_t *db, row_t patch, bool approved, int64_t token_id, bytes_t reason)
{
    db_query(db, patch_decide, row_value(patch, "id"), value_number(token_id), value_text(reason));
    settle(db, patch, approved ? PATCH_ACCEPTED : PATCH_REJECTED, false,
           row_real(patch, "roi_delta"));
    audit(db, patch, token_id, approved ? "approve" : "deny", reason);
}
