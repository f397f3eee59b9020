#include "flows/landing_end.h"

#include "flows/task.h"
#include "rules/bot/limits.h"
#include "store/bot.h"
#include "store/journal.h"

#define SHORT_HASH_BYTES 12

static bool may_end(const flow_t *flow, flow_state_t state)
{
    return flow->state == FLOW_RUNNING || (state == FLOW_PASSED && flow->state != FLOW_PASSED);
}

/* Stores the outcome, and returns the row of landing_finish.sql, which has none if it refused. */
static row_t store(flow_t *flow, const landing_outcome_t *outcome)
{
    bool has_landed = outcome->state == FLOW_PASSED;
    row_t landing = db_query(flow->db, landing_finish, value_number(flow->id),
                             value_string(flow_state_name(outcome->state)),
                             has_landed ? value_text(outcome->commit) : VALUE_NULL,
                             has_landed ? VALUE_NULL : value_text(outcome->reason),
                             value_text(outcome->clash_commit), value_id(outcome->clash_patch_id));
    if (row_exists(landing)) {
        flow_end(flow, outcome->state);
        news_add_job(db_news(flow->db), row_number(landing, "patch_id"));
        task_cancel_unshared(flow->db, flow->id);
    }
    return landing;
}

/* Users know a landing by its patch's id, so that is the subject of both records. */
static void audit(db_t *db, row_t landing, int64_t token_id, const char *action, bytes_t detail)
{
    journal_audit(db, (audit_t){token_id, action, .subject_id = row_number(landing, "patch_id"),
                                .detail = detail, .bot_id = row_number(landing, "bot_id")});
}

static void notify(db_t *db, row_t landing, const char *event, const char *predicate)
{
    journal_notify_of_bot(db, event, row_number(landing, "bot_id"), row_number(landing, "patch_id"),
                          predicate);
}

static void record_landed(db_t *db, row_t landing, bytes_t commit)
{
    bool is_revert = row_number(landing, "is_revert");
    audit(
        db, landing, 0, is_revert ? "patch_reverted" : "patch_landed",
        bytes_of(db_format(db, "%.*s %.*s", ROW_FORMAT(landing, "project"), BYTES_FORMAT(commit))));
    notify(db, landing, "landed",
           db_format(db, "has had patch %" PRId64 " %s on %.*s, as commit %.*s",
                     row_number(landing, "patch_id"), is_revert ? "reverted" : "landed",
                     ROW_FORMAT(landing, "project"), (int)MIN(commit.size, SHORT_HASH_BYTES),
                     commit.data));
}

static void record_not_landed(db_t *db, row_t landing, const landing_outcome_t *outcome)
{
    bool is_revert = row_number(landing, "is_revert");
    if (outcome->state == FLOW_CANCELLED) {
        audit(db, landing, outcome->token_id, is_revert ? "revert_cancelled" : "landing_cancelled",
              outcome->reason);
        return;
    }
    audit(db, landing, 0, is_revert ? "revert_failed" : "landing_failed", outcome->reason);
    notify(db, landing, "landing_failed",
           db_format(db, "could not have patch %" PRId64 " %s on %.*s: %.*s",
                     row_number(landing, "patch_id"), is_revert ? "reverted" : "landed",
                     ROW_FORMAT(landing, "project"), BYTES_FORMAT(outcome->reason)));
}

/* A push may reach the remote after its landing has ended, and after somebody has asked again. */
static void cancel_repeats(const flow_t *landed, bytes_t commit)
{
    db_t *db = landed->db;
    ROWS_EACH (repeat, db_query(db, landing_repeats, value_number(landed->id))) {
        db_send(db, flow_lock, row_value(repeat, "id"));
        flow_t flow =
            flow_of_row(db, landed->type, db_query(db, flow_get, row_value(repeat, "id")));
        landing_outcome_t outcome = {
            FLOW_CANCELLED,
            .reason = bytes_of(db_format(db, "an earlier request has landed after all, as %.*s",
                                         BYTES_FORMAT(commit)))};
        row_t landing = may_end(&flow, FLOW_CANCELLED) ? store(&flow, &outcome) : (row_t){0};
        if (row_exists(landing))
            record_not_landed(db, landing, &outcome);
    }
}

static void teach_rejection(db_t *db, int64_t patch_id)
{
    row_t patch = db_query(db, patch_facts, value_number(patch_id));
    const json_t *delta = json_object_get(db_json(db, row_bytes(patch, "summary")), "delta");
    bot_learn(db, patch, "rejected", figure_in(delta, measure_name(MEASURE_ROI)));
}

bool landing_end(flow_t *flow, landing_outcome_t outcome)
{
    assert(outcome.state != FLOW_PASSED || outcome.commit.data);
    if (!may_end(flow, outcome.state))
        return false;
    row_t landing = store(flow, &outcome);
    if (!row_exists(landing))
        return false;
    if (outcome.state != FLOW_PASSED) {
        record_not_landed(flow->db, landing, &outcome);
        return true;
    }
    cancel_repeats(flow, outcome.commit);
    record_landed(flow->db, landing, outcome.commit);
    if (row_number(landing, "is_revert"))
        teach_rejection(flow->db, row_number(landing, "patch_id"));
    return true;
}
