/* The handlers of ci.* and tree.survey. flows/ci.h takes a CI run from its request to its result.
 */
#include "flows/ci.h"
#include "broker/ops/placement.h"
#include "broker/reply.h"
#include "flows/engine.h"
#include "rules/allowance.h"
#include "rules/ci/orders.h"
#include "store/admission.h"
#include "store/bot.h"
#include "store/project.h"
#include "store/repository.h"
#include "store/trunk.h"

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
    if (wire_get(call->arguments, "command") &&
        wire_as_bytes(wire_item(call->arguments, "command", 0)).size == 0)
        return fault_set(
            &call->fault, -EINVAL,
            "the command is empty; give one, or leave it out for the repository's own");
    if (job.limits.memory_mb > 0 && job.limits.memory_mb < MEMORY_MB_MIN)
        return fault_set(&call->fault, -EINVAL, "--memory must be at least %d", MEMORY_MB_MIN);
    if (admission_check_spec(db_settings(call->db), &job, &(job_limits_t){0}, &call->fault) < 0 ||
        placement_read(call, &ret_owner->labels) < 0)
        return fault_code(&call->fault);
    return job.mounts.tarball.data ? repository_check(call->db, job.mounts.tarball, &call->fault)
                                   : 0;
}

int op_tree_survey(call_t *call)
{
    job_owner_t owner;
    job_spec_t job;
    if (read_request(call, &owner, &job) < 0)
        return fault_code(&call->fault);
    json_auto_t *inputs =
        json_pack("{s:O?, s:O?}", "requirements", call_words(call, "requirements"), "command",
                  call_words(call, "command"));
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

/* `parts` are the rows of ci_run_parts.sql. Returns how many shards there are. */
static size_t reply_shards(call_t *call, const char *key, row_t parts)
{
    pack_array(&call->reply, key);
    ROWS_EACH (part, parts)
        if (bytes_is(row_bytes(part, "purpose"), PURPOSE_SHARD))
            pack_int(&call->reply, NULL, row_number(part, "job"));
    size_t count = packer_count(&call->reply);
    pack_end(&call->reply);
    return count;
}

static bytes_t caller_name(call_t *call)
{
    return row_bytes(db_query(call->db, token_name, value_number(call->token_id)), "name");
}

/* An empty name, as from a pipeline's unset variable, names no project. */
static bytes_t named_project(const call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "project");
    return name.size > 0 ? name : BYTES_NONE;
}

/* Returns the name that the run is listed and grouped under. */
static bytes_t listed_project(const call_t *call)
{
    bytes_t named = named_project(call), folder = wire_bytes(call->arguments, "folder");
    return named.data ? named : folder.data ? folder : bytes_of("");
}

static bool is_on_branch(const call_t *call)
{
    return !wire_get(call->arguments, "tree");
}

/* Whether the run's set-ups may reach the package indexes. The token's role and projects vouch
 * only for its own trees, since a set-up can read private packages. A branch vouches for the
 * packages that it names itself. */
static bool may_install(call_t *call)
{
    bool names_packages =
        wire_get(call->arguments, "requirements") || wire_get(call->arguments, "requires");
    if (!wire_bool(call->arguments, "untrusted") &&
        (call->role != ROLE_BOT || (is_on_branch(call) && !names_packages) ||
         project_lists_token(call->db, named_project(call), call->token_id)))
        return true;
    const json_t *thresholds = bot_thresholds(call->db, caller_name(call)).values;
    return json_is_true(json_object_get(thresholds, "may_install"));
}

/* Returns whether the run was still running. */
static bool cancel(db_t *db, int64_t id, const char *reason)
{
    flow_t flow;
    if (!engine_lock(db, id, &flow) || flow.state != FLOW_RUNNING)
        return false;
    ci_cancel(&flow, reason);
    return true;
}

/* Locks the request's group, if it has one, and returns the runs that it supersedes. The new run
 * must get its id after this, so that the run which survives has the highest. */
static row_t lock_group(call_t *call)
{
    if (!wire_get(call->arguments, "group"))
        return (row_t){0};
    value_t token = value_number(call->token_id), group = call_text(call, "group");
    value_t project = value_text(listed_project(call));
    db_send(call->db, ci_group_lock, token, project, group);
    return db_query(call->db, ci_group_running, token, project, group);
}

static int read_options(call_t *call, priority_t *ret_priority, bool *ret_is_surveyed)
{
    wire_t *arguments = call->arguments;
    *ret_is_surveyed = wire_bool(arguments, "survey") || wire_get(arguments, "requirements") ||
                       !wire_get(arguments, "command");
    if (*ret_is_surveyed && wire_get(arguments, "requires"))
        return fault_set(&call->fault, -EINVAL,
                         "`requires` goes with a `command`, and without `survey` and "
                         "`requirements`; name the packages in `requirements` instead");
    if (!priority_parse(wire_bytes(arguments, "priority"), ret_priority))
        return fault_set(&call->fault, -EINVAL,
                         "there is no priority '%.*s'; give low, normal or high",
                         WIRE_FORMAT(arguments, "priority"));
    /* A pipeline's unset variable would otherwise put all its runs in one group. */
    if (wire_get(arguments, "group") && wire_bytes(arguments, "group").size == 0)
        return fault_set(&call->fault, -EINVAL, "the group is empty; name one, or leave it out");
    return 0;
}

/* Checks that the caller may run under the request's project. For a run on the branch it locks the
 * project, so the runs that this one supersedes must be locked first. */
static int admit_to_project(call_t *call, trunk_t *ret_trunk)
{
    if (!is_on_branch(call))
        return call->role == ROLE_BOT ? project_check_name(call->db, listed_project(call),
                                                           call->token_id, &call->fault)
                                      : 0;
    if (!named_project(call).data)
        return fault_set(&call->fault, -EINVAL,
                         "a CI run needs a `tree`, or a `project` whose branch it is to test");
    if (trunk_enter(call->db, named_project(call), call->token_id, ret_trunk, &call->fault) < 0)
        return fault_code(&call->fault);
    return trunk_check_may_await(call->db, ret_trunk, &call->fault);
}

int op_ci_submit(call_t *call)
{
    db_t *db = call->db;
    wire_t *arguments = call->arguments;
    job_owner_t owner;
    job_spec_t job;
    priority_t priority = PRIORITY_NORMAL;
    bool is_surveyed;
    bytes_t variables = BYTES_NONE;
    if (read_options(call, &priority, &is_surveyed) < 0 || read_request(call, &owner, &job) < 0 ||
        read_variables(call, &variables) < 0)
        return fault_code(&call->fault);

    row_t superseded = lock_group(call);
    flow_t flow = flow_add(db, &ci_flow, owner, (audience_t){AUDIENCE_OWNER});
    ROWS_EACH (older, superseded)
        cancel(db, row_number(older, "id"),
               db_format(db, "superseded by CI run %" PRId64 " of the same group", flow.id));
    trunk_t trunk = {0};
    if (admit_to_project(call, &trunk) < 0)
        return fault_code(&call->fault);
    db_send(db, ci_run_add, value_number(flow.id), value_text(listed_project(call)),
            value_number(named_project(call).size > 0),
            value_text(db_json_text(db, call_words(call, "command"))),
            value_binary(job.mounts.tarball), value_number(is_surveyed),
            value_text(db_json_text(db, call_words(call, "requirements"))),
            call_text(call, "requires"), value_binary(variables),
            value_number(MAX(wire_int(arguments, "shards"), 1)), value_id(job.limits.timeout_ms),
            value_id(job.limits.memory_mb), value_number(priority), call_text(call, "group"),
            value_number(wire_bool(arguments, "untrusted")), value_number(may_install(call)));
    if (is_on_branch(call))
        trunk_await_lander(db, trunk.project_id, flow.id);
    else if (flow_step(&flow, &call->fault) < 0)
        return fault_code(&call->fault);
    pack_int(&call->reply, "id", flow.id);
    reply_shards(call, "ids", db_query(db, ci_run_parts, value_number(flow.id)));
    return 0;
}

static int find_run(call_t *call, row_t *ret_run)
{
    *ret_run = db_query(call->db, ci_run_show, call_number(call, "id"), call_reader(call));
    if (row_exists(*ret_run))
        return 0;
    return call_explain_missing(call, "CI run", wire_int(call->arguments, "id"));
}

static bool is_running(row_t run)
{
    return bytes_is(row_bytes(run, "state"), flow_state_name(FLOW_RUNNING));
}

static void reply_setup(call_t *call, row_t run)
{
    if (!row_bytes(run, "_setup_cached").data)
        return;
    pack_map(&call->reply, "setup");
    pack_bool(&call->reply, "cached", row_number(run, "_setup_cached"));
    pack_real(&call->reply, "seconds", row_real(run, "_setup_seconds"));
    pack_end(&call->reply);
}

int op_ci_get(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t run;
    if (find_run(call, &run) < 0)
        return fault_code(&call->fault);
    row_t parts = db_query(call->db, ci_run_parts, value_number(id));
    reply_columns(&call->reply, run);
    reply_setup(call, run);
    reply_rows(&call->reply, "parts", parts);
    bool has_started = reply_shards(call, "jobs", parts) > 0;
    if (is_running(run) && !(wire_bool(call->arguments, "until_started") && has_started) &&
        !(wire_bool(call->arguments, "until_parts") && row_exists(parts)))
        call->awaited_job = id;
    return 0;
}

int op_ci_artifacts(call_t *call)
{
    row_t run;
    if (find_run(call, &run) < 0)
        return fault_code(&call->fault);
    if (is_running(run))
        return fault_set(&call->fault, -EEXIST,
                         "the CI run has not ended; wait for its result first");
    pack_binary(&call->reply, "files", row_bytes(run, "_artifacts"));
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
    if (find_run(call, &run) < 0)
        return fault_code(&call->fault);
    bytes_t name = caller_name(call);
    const char *reason = db_format(call->db, "stopped by %.*s", BYTES_FORMAT(name));
    pack_bool(&call->reply, "changed", cancel(call->db, row_number(run, "id"), reason));
    return 0;
}
