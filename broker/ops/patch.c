/* The handlers of patch.*. flows/patch.h takes a patch from its submission to its verdict. */
#include <math.h>

#include "base/labels.h"
#include "base/payload.h"
#include "broker/ops/hidden_task.h"
#include "broker/reply.h"
#include "flows/patch.h"
#include "rules/bot/limits.h"
#include "rules/evidence/scrutiny.h"
#include "rules/patch/facts.h"
#include "store/bot.h"
#include "store/repository.h"

static int check_request(call_t *call)
{
    int64_t patch_mb = db_settings(call->db)->patch_mb;
    if (payload_size(wire_bytes(call->arguments, "diff")) > patch_mb * MIB)
        return fault_set(&call->fault, -E2BIG,
                         "the patch is larger than the limit of %" PRId64
                         " MiB; split it, or raise REFLEX_PATCH_MB",
                         patch_mb);
    if (isnan(call_real(call, "roi_before")) != isnan(call_real(call, "roi_after")))
        return fault_set(&call->fault, -EINVAL, "give --roi-before and --roi-after together");
    if (wire_get(call->arguments, "strategy") && wire_bytes(call->arguments, "strategy").size == 0)
        return fault_set(&call->fault, -EINVAL, "--strategy is empty; name one, or leave it out");
    return repository_check(call->db, wire_bytes(call->arguments, "tree"), &call->fault);
}

/* The bot may read its patch even if an operator submits it. */
static flow_t add_flow(call_t *call, const json_t *terms)
{
    fault_t unused; /* The labels were checked when they were set. */
    buffer_t labels = {0};
    labels_add_list(&labels, json_object_get(terms, "labels"), &unused);
    job_owner_t owner = {call->token_id, arena_keep_buffer(db_arena(call->db), &labels)};
    return flow_add(call->db, &patch_flow, owner,
                    (audience_t){AUDIENCE_BOT, wire_bytes(call->arguments, "bot")});
}

int op_patch_submit(call_t *call)
{
    if (check_request(call) < 0)
        return fault_code(&call->fault);
    db_t *db = call->db;
    const settings_t *settings = db_settings(db);
    row_t bot = db_query(db, bot_lock, call_text(call, "bot"));
    in_force_t in_force = bot_thresholds(db, wire_bytes(call->arguments, "bot"));
    json_object_update_new(in_force.values,
                           json_pack("{s:b, s:o, s:o}", TERM_SNAPSHOTS, settings->snapshots,
                                     LIMIT_ROI_REGRESSION, figure_to_json(settings->roi_regression),
                                     LIMIT_ENTROPY_REGRESSION,
                                     figure_to_json(settings->entropy_regression)));
    int asks_less =
        scrutiny_raise(in_force.values, wire_bytes(call->arguments, "scrutiny"), &call->fault);
    if (asks_less < 0)
        return asks_less;
    json_t *must_pass;
    int64_t task_id;
    if (hidden_task_read_must_pass(call, &must_pass) < 0 ||
        hidden_task_admit(call, bot, in_force.values, &task_id) < 0)
        return fault_code(&call->fault);
    flow_t flow = add_flow(call, in_force.values);
    row_t added = db_query(
        db, patch_add, row_value(bot, "id"), value_number(flow.id),
        value_binary(wire_bytes(call->arguments, "tree")),
        value_binary(wire_bytes(call->arguments, "diff")), call_text(call, "strategy"),
        call_text(call, "prompt"), value_real(call_real(call, "roi_before")),
        value_real(call_real(call, "roi_after")), value_text(db_json_text(db, in_force.values)),
        value_number(in_force.version), row_value(bot, "last_verdict"),
        value_text(db_json_text(db, must_pass)), value_id(task_id));
    if (!row_exists(added))
        return fault_set(&call->fault, -ENOENT,
                         "chunks of the diff are missing; send them with blob.put");
    if (flow_step(&flow, &call->fault) < 0)
        return fault_code(&call->fault);
    reply_columns(&call->reply, added);
    pack_bool(&call->reply, "has_file", in_force.has_file);
    pack_string(&call->reply, "warning",
                asks_less && !in_force.warning ? SCRUTINY_NOT_LOWERED : in_force.warning);
    return 0;
}

int op_patch_get(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t patch = db_query(call->db, patch_show, value_number(id), call_reader(call),
                           value_number(wire_bool(call->arguments, "with_diff")));
    if (!row_exists(patch))
        return fault_set(&call->fault, -ENOENT, "there is no patch %" PRId64 "%s", id,
                         call->role == ROLE_BOT ? " among this bot's" : "");
    bytes_t verdict = row_bytes(patch, "verdict");
    if (!verdict.data || (wire_bool(call->arguments, "until_final") &&
                          bytes_is(verdict, flow_state_name(FLOW_AWAITING_APPROVAL))))
        call->awaited_job = id;
    reply_columns(&call->reply, patch);
    reply_rows(&call->reply, "checks", db_query(call->db, verdict_list, value_number(id)));
    reply_rows(&call->reply, "findings", db_query(call->db, finding_list, value_number(id)));
    return 0;
}

int op_patch_list(call_t *call)
{
    call_reply_page(call, db_query(call->db, patch_list, call_text(call, "bot"), call_cursor(call),
                                   call_page_rows(call)));
    return 0;
}
