/* The handlers of patch.*. flows/patch.h takes a patch from its submission to its verdict. */
#include <math.h>

#include "base/payload.h"
#include "base/text.h"
#include "broker/ops/hidden_task.h"
#include "broker/ops/landing.h"
#include "broker/reply.h"
#include "flows/landing_request.h"
#include "flows/patch.h"
#include "rules/evidence/scrutiny.h"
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
    bytes_t message = wire_bytes(call->arguments, "message");
    if (message.data && text_trim(message).size == 0)
        return fault_set(&call->fault, -EINVAL, "--message is empty; give one, or leave it out");
    bytes_t tree = wire_bytes(call->arguments, "tree");
    bool has_project = wire_get(call->arguments, "project");
    if (wire_bool(call->arguments, "land") && !has_project)
        return fault_set(&call->fault, -EINVAL, "--land needs --project, to say where to land");
    if (!tree.data && !has_project)
        return fault_set(&call->fault, -EINVAL,
                         "a patch needs a base: give a `project`, a `tree`, or both");
    return tree.data ? repository_check(call->db, tree, &call->fault) : 0;
}

/* Locks the project that the request names, if any. The bot must be locked already. */
static int admit_to_project(call_t *call, trunk_t *ret_trunk)
{
    bytes_t project = wire_bytes(call->arguments, "project");
    if (!project.data)
        return 0;
    if (trunk_enter(call->db, project, call->token_id, ret_trunk, &call->fault) < 0)
        return fault_code(&call->fault);
    return wire_get(call->arguments, "tree")
               ? 0
               : trunk_check_may_await(call->db, ret_trunk, &call->fault);
}

/* A patch on the branch takes its first step once the lander has given it the tip. */
static int start(call_t *call, flow_t *flow, const trunk_t *trunk)
{
    if (wire_bool(call->arguments, "land") &&
        landing_request_if_accepted(flow, trunk, call->token_id, &call->fault) < 0)
        return fault_code(&call->fault);
    if (wire_get(call->arguments, "tree"))
        return flow_step(flow, &call->fault);
    trunk_await_lander(call->db, trunk->project_id, flow->id);
    return 0;
}

int op_patch_submit(call_t *call)
{
    if (check_request(call) < 0)
        return fault_code(&call->fault);
    db_t *db = call->db;
    bytes_t name = wire_bytes(call->arguments, "bot");
    row_t bot = db_query(db, bot_lock, value_text(name));
    in_force_t in_force = bot_patch_terms(db, name);
    int asks_less =
        scrutiny_raise(in_force.values, wire_bytes(call->arguments, "scrutiny"), &call->fault);
    if (asks_less < 0)
        return asks_less;
    json_t *must_pass;
    int64_t task_id;
    trunk_t trunk = {0};
    if (admit_to_project(call, &trunk) < 0 || hidden_task_read_must_pass(call, &must_pass) < 0 ||
        hidden_task_admit(call, bot, in_force.values, &task_id) < 0)
        return fault_code(&call->fault);
    /* The bot may read its patch even if an operator submits it. */
    flow_t flow =
        flow_add(db, &patch_flow, (job_owner_t){call->token_id, bot_labels(db, in_force.values)},
                 (audience_t){AUDIENCE_BOT, name});
    row_t added =
        db_query(db, patch_add, row_value(bot, "id"), value_number(flow.id),
                 value_binary(wire_bytes(call->arguments, "tree")),
                 value_binary(wire_bytes(call->arguments, "diff")), call_text(call, "strategy"),
                 call_text(call, "prompt"), value_real(call_real(call, "roi_before")),
                 value_real(call_real(call, "roi_after")),
                 value_text(db_json_text(db, in_force.values)), value_number(in_force.version),
                 row_value(bot, "last_verdict"), value_text(db_json_text(db, must_pass)),
                 value_id(task_id), value_id(trunk.project_id), call_text(call, "message"));
    if (!row_exists(added))
        return fault_set(&call->fault, -ENOENT,
                         "chunks of the diff are missing; send them with blob.put");
    if (start(call, &flow, &trunk) < 0)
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
        return call_explain_missing(call, "patch", id);
    bytes_t verdict = row_bytes(patch, "verdict");
    if (!verdict.data || (wire_bool(call->arguments, "until_final") &&
                          bytes_is(verdict, flow_state_name(FLOW_AWAITING_APPROVAL))))
        call->awaited_job = id;
    reply_columns(&call->reply, patch);
    landing_reply_both(call, id);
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
