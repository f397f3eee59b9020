/* The handlers of ci.* and tree.survey. flows/ci.h takes a CI run from its request to its result.
 */
#include "flows/ci.h"
#include "broker/ops/placement.h"
#include "broker/reply.h"
#include "flows/engine.h"
#include "rules/allowance.h"
#include "store/admission.h"
#include "store/repository.h"

/* Reads what a survey and a CI run both have. A limit that is too high is refused here at once. */
static int read_request(call_t *call, job_owner_t *ret_owner, job_spec_t *ret_job)
{
    job_spec_t job = {
        KIND_SURVEY,
        {.tarball = wire_bytes(call->arguments, "tree")},
        .limits = {wire_int(call->arguments, "timeout_ms"), wire_int(call->arguments, "memory_mb")},
    };
    *ret_owner = (job_owner_t){call->token_id};
    *ret_job = job;
    if (job.limits.memory_mb > 0 && job.limits.memory_mb < MEMORY_MB_MIN)
        return fault_set(&call->fault, -EINVAL, "--memory must be at least %d", MEMORY_MB_MIN);
    if (admission_check_spec(db_settings(call->db), &job, &(job_limits_t){0}, &call->fault) < 0 ||
        placement_read(call, &ret_owner->labels) < 0)
        return fault_code(&call->fault);
    return repository_check(call->db, job.mounts.tarball, &call->fault);
}

int op_tree_survey(call_t *call)
{
    job_owner_t owner;
    job_spec_t job;
    if (read_request(call, &owner, &job) < 0)
        return fault_code(&call->fault);
    json_auto_t *inputs = json_pack("{s:O?}", "requirements", call_words(call, "requirements"));
    job.inputs = db_json_text(call->db, inputs);
    pack_int(&call->reply, "id", job_queue(call->db, owner, &job, 1)->id);
    return 0;
}

static int read_variables(call_t *call, bytes_t *ret_variables)
{
    json_auto_t *variables = json_object();
    WIRE_EACH (each, call->arguments, "variables") {
        bytes_t value = wire_as_bytes(each), name = BYTES_NONE;
        if (!memchr(value.data, '=', value.size) || !bytes_split(&value, '=', &name) ||
            name.size == 0)
            return fault_set(&call->fault, -EINVAL, "write each variable as NAME=VALUE");
        json_object_setn_new(variables, name.data, name.size,
                             json_stringn(value.data ? value.data : "", value.size));
    }
    bytes_t text = db_json_text(call->db, variables);
    if (text.size > VARIABLES_BYTES_MAX)
        return fault_set(&call->fault, -E2BIG,
                         "the variables take over %d KiB; put large values in a file of the tree",
                         (int)(VARIABLES_BYTES_MAX / KIB));
    *ret_variables = text;
    return 0;
}

static void reply_shards(call_t *call, const char *key, int64_t id)
{
    pack_array(&call->reply, key);
    ROWS_EACH (shard, db_query(call->db, ci_run_shards, value_number(id)))
        pack_int(&call->reply, NULL, row_number(shard, "job_id"));
    pack_end(&call->reply);
}

int op_ci_submit(call_t *call)
{
    db_t *db = call->db;
    wire_t *arguments = call->arguments;
    bool is_surveyed = wire_bool(arguments, "survey") || wire_get(arguments, "requirements");
    job_owner_t owner;
    job_spec_t job;
    bytes_t variables = BYTES_NONE;
    if (wire_as_bytes(wire_item(arguments, "command", 0)).size == 0)
        return fault_set(&call->fault, -EINVAL, "the command is empty");
    if (is_surveyed && wire_get(arguments, "requires"))
        return fault_set(&call->fault, -EINVAL,
                         "give either the packages in `requires`, or have them read from the tree "
                         "with `survey` or `requirements`");
    if (read_request(call, &owner, &job) < 0 || read_variables(call, &variables) < 0)
        return fault_code(&call->fault);

    flow_t flow = flow_add(db, &ci_flow, owner, (audience_t){AUDIENCE_OWNER});
    db_send(db, ci_run_add, value_number(flow.id), call_text(call, "project"),
            value_text(db_json_text(db, call_words(call, "command"))),
            value_binary(job.mounts.tarball), value_number(is_surveyed),
            value_text(db_json_text(db, call_words(call, "requirements"))),
            call_text(call, "requires"), value_binary(variables),
            value_number(MAX(wire_int(arguments, "shards"), 1)), value_id(job.limits.timeout_ms),
            value_id(job.limits.memory_mb));
    if (flow_step(&flow, &call->fault) < 0)
        return fault_code(&call->fault);
    pack_int(&call->reply, "id", flow.id);
    reply_shards(call, "ids", flow.id);
    return 0;
}

static int find_run(call_t *call, row_t *ret_run)
{
    *ret_run = db_query(call->db, ci_run_show, call_number(call, "id"), call_reader(call));
    if (row_exists(*ret_run))
        return 0;
    return fault_set(&call->fault, -ENOENT, "there is no CI run %" PRId64 "%s",
                     wire_int(call->arguments, "id"),
                     call->role == ROLE_BOT ? " among this bot's" : "");
}

int op_ci_get(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t run;
    if (find_run(call, &run) < 0)
        return fault_code(&call->fault);
    if (bytes_is(row_bytes(run, "state"), flow_state_name(FLOW_RUNNING)) &&
        !(wire_bool(call->arguments, "until_started") && row_number(run, "_has_started")))
        call->awaited_job = id;
    reply_columns(&call->reply, run);
    reply_shards(call, "jobs", id);
    return 0;
}

static int check_state(call_t *call, bytes_t given)
{
    for (flow_state_t state = 0; state < FLOW_STATE_COUNT; state++)
        if (!given.data ||
            (state != FLOW_AWAITING_APPROVAL && bytes_is(given, flow_state_name(state))))
            return 0;
    return fault_set(&call->fault, -EINVAL,
                     "a CI run has no state '%.*s'; give running, passed, failed, not_judged or "
                     "cancelled",
                     BYTES_FORMAT(given));
}

int op_ci_list(call_t *call)
{
    if (check_state(call, wire_bytes(call->arguments, "state")) < 0)
        return fault_code(&call->fault);
    call_reply_page(call, db_query(call->db, ci_run_list, call_text(call, "project"),
                                   call_text(call, "state"), call_cursor(call),
                                   call_page_rows(call), call_reader(call)));
    return 0;
}

int op_ci_cancel(call_t *call)
{
    row_t run;
    flow_t flow;
    if (find_run(call, &run) < 0)
        return fault_code(&call->fault);
    bool is_running =
        engine_lock(call->db, row_number(run, "id"), &flow) && flow.state == FLOW_RUNNING;
    if (is_running)
        ci_cancel(&flow);
    pack_bool(&call->reply, "changed", is_running);
    return 0;
}
