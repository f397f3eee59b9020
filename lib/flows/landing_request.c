#include "flows/landing_request.h"

#include "flows/landing.h"
#include "flows/landing_end.h"
#include "flows/retest.h"
#include "flows/task.h"
#include "store/chunk.h"
#include "store/journal.h"

static flow_t lock_flow(db_t *db, const flow_type_t *type, int64_t id)
{
    db_send(db, flow_lock, value_number(id));
    return flow_of_row(db, type, db_query(db, flow_get, value_number(id)));
}

/* Returns the patch's row of landing_standing.sql. */
static row_t standing_of(const flow_t *patch)
{
    return db_query(patch->db, landing_standing, value_number(patch->id));
}

/* Adds a landing, or with `reason` a revert, which waits for its verdict or for the lander. */
static flow_t add(const flow_t *patch, row_t standing, const trunk_t *trunk, int64_t token_id,
                  bytes_t reason)
{
    db_t *db = patch->db;
    flow_t landing =
        flow_add(db, &landing_flow, (job_owner_t){trunk->owner_id, patch->owner.labels},
                 (audience_t){AUDIENCE_BOT, row_bytes(standing, "bot")});
    db_send(db, landing_add, value_number(landing.id), value_number(trunk->project_id),
            value_number(patch->id), value_number(token_id),
            reason.data ? row_value(standing, "landed_id") : VALUE_NULL, value_text(reason));
    db_send(db, branch_await, value_number(landing.id), value_number(trunk->project_id));
    journal_audit(db, (audit_t){token_id, reason.data ? "revert" : "land", .subject_id = patch->id,
                                .detail = reason.data ? reason : trunk->project,
                                .bot_id = row_number(standing, "bot_id")});
    return landing;
}

/* A landing that is out of line holds up no other, and later joins the line at its end. */
static void await_verdict(const flow_t *landing, int64_t judged_id, bool is_in_line)
{
    db_send(landing->db, landing_await_verdict, value_number(landing->id), value_id(judged_id),
            value_number(is_in_line));
}

static void start_export(const flow_t *landing, int64_t judged_id)
{
    db_send(landing->db, landing_start_export, value_number(landing->id), value_number(judged_id));
    db_send(landing->db, branch_await, value_number(landing->id), VALUE_NULL);
    db_news(landing->db)->flows++;
}

/* Rests the landing of an accepted patch on a verdict on the branch, or has one reached. */
static int find_verdict(const flow_t *landing, const flow_t *patch, const trunk_t *trunk,
                        int64_t token_id, fault_t *fault)
{
    db_t *db = patch->db;
    row_t judged = db_query(db, landing_verdict_find, value_number(patch->id),
                            value_number(trunk->project_id));
    if (row_exists(judged)) {
        start_export(landing, row_number(judged, "id"));
        return 0;
    }
    int64_t retest_id = 0;
    if (retest_add(patch, trunk, token_id, &retest_id, fault) < 0)
        return fault_code(fault);
    await_verdict(landing, retest_id, true);
    return 0;
}

static int check_right(db_t *db, row_t standing, int64_t project_id, int64_t token_id,
                       fault_t *fault)
{
    rights_t rights = trunk_rights(db, project_id, token_id);
    return rights_to_land(&rights, row_bytes(standing, "bot"), fault);
}

static int check_capacity(db_t *db, const trunk_t *trunk, fault_t *fault)
{
    int64_t length_max = db_settings(db)->landing_queue_max;
    row_t queue = db_query(db, landing_count_open, value_number(trunk->project_id));
    if (row_number(queue, "length") < length_max)
        return 0;
    return fault_set(fault, -E2BIG,
                     "the queue of the project '%.*s' may hold %" PRId64
                     " patches (REFLEX_LANDING_QUEUE_MAX), and is full; `reflex queue %.*s` "
                     "says what they wait for",
                     BYTES_FORMAT(trunk->project), length_max, BYTES_FORMAT(trunk->project));
}

/* Returns 1 if the patch can be queued for the branch, and 0 if there is no need. */
static int check_patch(const flow_t *patch, row_t standing, const trunk_t *trunk, fault_t *fault)
{
    if (row_number(standing, "retest_of"))
        return fault_set(fault, -EINVAL,
                         "patch %" PRId64 " is a retest; land patch %" PRId64 " instead", patch->id,
                         row_number(standing, "retest_of"));
    bytes_t project = row_bytes(standing, "project");
    if (project.data && !bytes_equal(project, trunk->project))
        return fault_set(fault, -EINVAL,
                         "patch %" PRId64 " is for the project '%.*s'; submit it again for '%.*s'",
                         patch->id, BYTES_FORMAT(project), BYTES_FORMAT(trunk->project));
    if (row_number(standing, "is_reverted"))
        return fault_set(fault, -EEXIST,
                         "patch %" PRId64 " has been reverted, and a patch lands only once; submit "
                         "it again",
                         patch->id);
    if (row_number(standing, "landed_id") || row_number(standing, "open_id"))
        return 0;
    if (patch->state != FLOW_PASSED)
        return fault_set(fault, -EEXIST,
                         "only an accepted patch can land, and patch %" PRId64 " is %.*s",
                         patch->id, ROW_FORMAT(standing, "verdict"));
    return 1;
}

int landing_request(const flow_t *patch, const trunk_t *trunk, int64_t token_id, fault_t *fault)
{
    row_t standing = standing_of(patch);
    if (check_right(patch->db, standing, trunk->project_id, token_id, fault) < 0)
        return fault_code(fault);
    int r = check_patch(patch, standing, trunk, fault);
    if (r <= 0)
        return r;
    if (trunk_check_url(trunk, fault) < 0 || check_capacity(patch->db, trunk, fault) < 0)
        return fault_code(fault);
    flow_t landing = add(patch, standing, trunk, token_id, BYTES_NONE);
    return find_verdict(&landing, patch, trunk, token_id, fault);
}

int landing_request_if_accepted(const flow_t *patch, const trunk_t *trunk, int64_t token_id,
                                fault_t *fault)
{
    row_t standing = standing_of(patch);
    if (check_right(patch->db, standing, trunk->project_id, token_id, fault) < 0 ||
        trunk_check_url(trunk, fault) < 0 || check_capacity(patch->db, trunk, fault) < 0)
        return fault_code(fault);
    flow_t landing = add(patch, standing, trunk, token_id, BYTES_NONE);
    await_verdict(&landing, row_number(standing, "is_on_branch") ? patch->id : 0, false);
    return 0;
}

/* A full queue does not refuse a revert, which may be what the queue needs. */
int landing_request_revert(const flow_t *patch, int64_t token_id, bytes_t reason, fault_t *fault)
{
    db_t *db = patch->db;
    row_t standing = standing_of(patch);
    if (!row_number(standing, "landed_id"))
        return fault_set(fault, -EEXIST, "patch %" PRId64 " has not landed%s", patch->id,
                         row_number(standing, "open_id")
                             ? " yet; `reflex land cancel` takes it out of the queue"
                             : ", so there is nothing to revert");
    if (row_number(standing, "is_reverted"))
        return fault_set(fault, -EEXIST, "patch %" PRId64 " has been reverted already", patch->id);
    if (row_number(standing, "open_id"))
        return 0;
    if (!row_bytes(standing, "landed_on").data)
        return fault_set(fault, -ENOENT,
                         "the project that patch %" PRId64 " landed on has been removed",
                         patch->id);
    trunk_t trunk = {0};
    if (trunk_lock(db, row_bytes(standing, "landed_on"), &trunk, fault) < 0 ||
        trunk_check_url(&trunk, fault) < 0)
        return fault_code(fault);
    add(patch, standing, &trunk, token_id, reason);
    trunk_wake_lander(db, trunk.project_id);
    return 0;
}

/* Nobody needs the retest's verdict any more, so no person should be asked for it. */
static int abandon_retest(flow_t *retest, fault_t *fault)
{
    if (retest->state != FLOW_RUNNING && retest->state != FLOW_AWAITING_APPROVAL)
        return 0;
    task_cancel_unshared(retest->db, retest->id);
    retest->obstacle = "its landing was cancelled";
    return retest->type->step(retest, fault);
}

int landing_cancel(const flow_t *patch, int64_t token_id, bytes_t reason, fault_t *fault)
{
    db_t *db = patch->db;
    row_t standing = standing_of(patch);
    int64_t project_id = row_number(standing, "open_project_id");
    int64_t retest_id = row_number(standing, "open_retest_id");
    if (!row_number(standing, "open_id"))
        return 0;
    if (token_id && check_right(db, standing, project_id, token_id, fault) < 0)
        return fault_code(fault);

    flow_t retest = retest_id ? lock_flow(db, patch->type, retest_id) : (flow_t){0};
    flow_t landing = lock_flow(db, &landing_flow, row_number(standing, "open_id"));
    if (landing.state != FLOW_RUNNING)
        return 0;
    row_t push = db_query(db, landing_push_unsettled, value_number(landing.id));
    if (row_exists(push))
        return fault_set(fault, -EEXIST,
                         "patch %" PRId64 " is being pushed as commit %.*s, and may have landed; "
                         "wait until the remote has answered, and revert it if need be",
                         patch->id, ROW_FORMAT(push, "commit"));
    landing_end(&landing,
                (landing_outcome_t){FLOW_CANCELLED, .reason = reason, .token_id = token_id});
    if (retest.id && abandon_retest(&retest, fault) < 0)
        return fault_code(fault);
    trunk_wake_lander(db, project_id);
    return 1;
}

flow_t landing_lock_waiting(const flow_t *judged)
{
    db_t *db = judged->db;
    row_t waiting = db_query(db, landing_waiting, value_number(judged->id));
    if (!row_exists(waiting))
        return (flow_t){0};
    flow_t landing = lock_flow(db, &landing_flow, row_number(waiting, "id"));
    return landing.state == FLOW_RUNNING ? landing : (flow_t){0};
}

static void end(flow_t *landing, flow_state_t state, const char *reason)
{
    landing_end(landing, (landing_outcome_t){state, .reason = bytes_of(reason)});
}

/* Gives the landing the tests that its retest has failed, as if its candidate had failed them. */
static void note_failed_tests(const flow_t *landing, row_t waiting)
{
    db_t *db = landing->db;
    bytes_t lists = row_bytes(waiting, "lists");
    fault_t unused; /* The landing's reason still names the retest. */
    if (!lists.data || chunk_read(db, lists, &lists, &unused) < 0)
        return;
    json_t *found = db_json(db, lists);
    json_auto_t *tests = json_array();
    json_array_extend(tests, json_object_get(found, "new_failures"));
    json_array_extend(tests, json_object_get(found, "new_errors"));
    while (json_array_size(tests) > REASONS_MAX)
        json_array_remove(tests, json_array_size(tests) - 1);
    db_send(db, landing_note_failed_tests, value_number(landing->id),
            value_text(db_json_text(db, tests)));
}

/* A patch that was only to land if it was accepted has not failed to land. */
static void follow_refusal(flow_t *landing, const flow_t *judged, row_t waiting, const char *why)
{
    db_t *db = landing->db;
    const char *verdict = judged->state == FLOW_FAILED ? "was rejected" : "is invalid";
    if (judged->decision.kind == DECISION_DENIED)
        verdict = db_format(db, "was denied by %.*s", BYTES_FORMAT(judged->decision.by));
    if (why)
        verdict = db_format(db, "%s: %s", verdict, why);
    if (!row_number(waiting, "is_retest")) {
        end(landing, FLOW_CANCELLED, db_format(db, "the patch %s", verdict));
        return;
    }
    note_failed_tests(landing, waiting);
    end(landing, FLOW_FAILED,
        db_format(db, "its retest on the branch, patch %" PRId64 ", %s", judged->id, verdict));
}

/* The right to land is checked again, since it may have been taken away while the patch was judged.
 */
static void follow_acceptance(flow_t *landing, const flow_t *judged, row_t waiting)
{
    db_t *db = landing->db;
    int64_t token_id = row_number(waiting, "requested_by");
    trunk_t trunk = {0};
    fault_t why;
    if (check_right(db, waiting, row_number(waiting, "project_id"), token_id, &why) < 0) {
        end(landing, FLOW_CANCELLED, why.message);
    } else if (row_number(waiting, "is_on_branch")) {
        start_export(landing, judged->id);
    } else {
        db_send(db, bot_lock, row_value(waiting, "bot"));
        if (trunk_lock(db, row_bytes(waiting, "project"), &trunk, &why) < 0 ||
            find_verdict(landing, judged, &trunk, token_id, &why) < 0)
            end(landing, FLOW_FAILED, why.message);
    }
}

void landing_follow_verdict(flow_t *landing, const flow_t *judged, const char *why)
{
    db_t *db = landing->db;
    if (!landing->id)
        return;
    row_t waiting =
        db_query(db, landing_waiting_facts, value_number(landing->id), value_number(judged->id));
    if (judged->state == FLOW_AWAITING_APPROVAL)
        await_verdict(landing, 0, false);
    else if (judged->state == FLOW_PASSED)
        follow_acceptance(landing, judged, waiting);
    else
        follow_refusal(landing, judged, waiting, why);
    news_add_job(db_news(db), landing->id);
    if (row_number(waiting, "was_in_line"))
        trunk_wake_lander(db, row_number(waiting, "project_id"));
}
