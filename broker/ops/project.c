/* The handlers of project.*, by which operators say where a repository is, who may work on it, and
 * what its tests may use. store/trunk.h and store/project.h apply that to a request. */
#include "broker/ops/project.h"

#include "base/text.h"
#include "broker/reply.h"
#include "flows/engine.h"
#include "flows/landing_request.h"
#include "rules/project/project.h"

static int explain_missing(call_t *call, bytes_t name)
{
    suggestion_t suggestion = {.typed = name};
    ROWS_EACH (row, db_query(call->db, project_names))
        suggestion_offer(&suggestion, row_bytes(row, "name"));
    if (suggestion.best[0])
        return fault_set(&call->fault, -ENOENT, "there is no project '%.*s'; did you mean '%s'?",
                         BYTES_FORMAT(name), suggestion.best);
    return fault_set(&call->fault, -ENOENT,
                     "there is no project '%.*s'; `reflex project add` makes one",
                     BYTES_FORMAT(name));
}

int project_lock(call_t *call, bytes_t name, int64_t *ret_id)
{
    *ret_id = row_number(db_query(call->db, project_lock, value_text(name)), "id");
    return *ret_id ? 0 : explain_missing(call, name);
}

/* Returns the request's branch by its short name, so that refs/heads/main means main. */
static bytes_t branch_of(const call_t *call)
{
    static const char heads[] = "refs/heads/";
    bytes_t given = wire_bytes(call->arguments, "branch");
    bool is_full =
        given.size > strlen(heads) && bytes_is(bytes_slice(given, 0, strlen(heads)), heads);
    return is_full ? bytes_slice(given, strlen(heads), SIZE_MAX) : given;
}

/* A URL may name a folder or a private address of the fleet's own hosts, so it takes an admin. */
static int check_repository(call_t *call)
{
    bytes_t url = wire_bytes(call->arguments, "url"), branch = branch_of(call);
    if (url.data && call->role < ROLE_ADMIN)
        return fault_set(&call->fault, -EPERM,
                         "a project's URL needs the role admin, and this token's is %s",
                         role_name(call->role));
    if (url.size > 0 && project_check_url(url, &call->fault) < 0)
        return fault_code(&call->fault);
    return branch.size > 0 ? project_check_branch(branch, &call->fault) : 0;
}

/* This and the next two give NULL for a list that the request leaves as it is. */
static int read_hosts(call_t *call, value_t *ret_hosts)
{
    array_t *hosts = db_array(call->db, TYPE_TEXT);
    WIRE_EACH (host, call->arguments, "hosts") {
        if (project_check_host(wire_as_bytes(host), &call->fault) < 0)
            return fault_code(&call->fault);
        array_add(hosts, value_text(wire_as_bytes(host)));
    }
    *ret_hosts = wire_get(call->arguments, "hosts") ? value_array(hosts) : VALUE_NULL;
    return 0;
}

static int read_tokens(call_t *call, value_t *ret_ids)
{
    array_t *ids = db_array(call->db, TYPE_BIGINT);
    size_t place = 0;
    WIRE_EACH (name, call->arguments, "tokens") {
        row_t token = db_query(call->db, token_named, value_text(wire_as_bytes(name)));
        place++;
        /* What was given is not quoted, since it may be a token's secret in place of its name. */
        if (!row_exists(token))
            return fault_set(&call->fault, -ENOENT,
                             "item %zu of `tokens` is no token's name; `reflex token list` shows "
                             "the names",
                             place);
        array_add(ids, row_value(token, "id"));
    }
    *ret_ids = wire_get(call->arguments, "tokens") ? value_array(ids) : VALUE_NULL;
    return 0;
}

static value_t read_bots(call_t *call)
{
    array_t *bots = db_array(call->db, TYPE_TEXT);
    WIRE_EACH (bot, call->arguments, "bots")
        array_add(bots, value_text(wire_as_bytes(bot)));
    return wire_get(call->arguments, "bots") ? value_array(bots) : VALUE_NULL;
}

/* Returns the project's name, followed by each KEY=VALUE that the request sets. */
static bytes_t describe_change(const call_t *call)
{
    static const char *const keys[] = {"url", "branch", "hosts", "tokens", "bots"};
    buffer_t text = {0};
    buffer_add(&text, wire_bytes(call->arguments, "name"));
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        if (!wire_get(call->arguments, keys[i]))
            continue;
        buffer_format(&text, " %s=%.*s", keys[i], WIRE_FORMAT(call->arguments, keys[i]));
        for (size_t item = 0; item < wire_count(call->arguments, keys[i]); item++)
            buffer_format(&text, "%s%.*s", item > 0 ? "," : "",
                          BYTES_FORMAT(wire_as_bytes(wire_item(call->arguments, keys[i], item))));
    }
    return arena_keep_buffer(db_arena(call->db), &text);
}

/* A push is settled within moments, unless the remote is out of reach. That may be why the project
 * is being changed, so the change is then let through, and the landing's reason tells of the doubt.
 */
static int cancel_landing(call_t *call, row_t landing, const char *why)
{
    db_t *db = call->db;
    int64_t id = row_number(landing, "patch_id");
    if (row_bytes(landing, "pushed").data && !row_number(landing, "is_troubled"))
        return fault_set(&call->fault, -EEXIST,
                         "patch %" PRId64 " is being pushed to this project; try again in a moment",
                         id);
    if (row_bytes(landing, "pushed").data)
        why = db_format(db, "%s, and the remote never said whether it had taken commit %.*s", why,
                        ROW_FORMAT(landing, "pushed"));
    flow_t patch;
    return engine_lock(db, id, &patch) ? landing_cancel(&patch, 0, bytes_of(why), &call->fault) : 0;
}

/* Gives up the project's present remote, so that nothing which was judged for it lands on another.
 * If the project gets another remote, whatever still waits for a tip goes on with that one's. */
static int leave_remote(call_t *call, int64_t id, bool has_successor, const char *why)
{
    db_t *db = call->db;
    db_send(db, branch_lock_flows, call_text(call, "name")); /* More may have come meanwhile. */
    row_t landings = db_query(db, branch_open_landings, value_number(id));
    db_send(db, branch_forget_pushes, value_number(id));
    ROWS_EACH (landing, landings)
        if ((!has_successor || row_number(landing, "is_bound")) &&
            cancel_landing(call, landing, why) < 0)
            return fault_code(&call->fault);
    db_send(db, branch_forget, value_number(id));
    if (!has_successor) {
        db_send(db, branch_release_flows, value_number(id));
        db_news(db)->flows++;
    }
    return 0;
}

static int follow_repository(call_t *call, int64_t id)
{
    row_t asked = db_query(call->db, branch_differs, value_number(id), call_text(call, "url"),
                           value_text(branch_of(call)));
    bool has_url = row_number(asked, "has_url");
    if (row_number(asked, "differs") &&
        leave_remote(call, id, has_url, "the project's URL or branch was changed") < 0)
        return fault_code(&call->fault);
    if (has_url && (wire_get(call->arguments, "url") || wire_get(call->arguments, "branch")))
        trunk_check_remote(call->db, id);
    return 0;
}

static int change(call_t *call, int64_t id, const char *action)
{
    value_t hosts, tokens;
    if (check_repository(call) < 0 || read_hosts(call, &hosts) < 0 ||
        read_tokens(call, &tokens) < 0 || follow_repository(call, id) < 0)
        return fault_code(&call->fault);
    db_send(call->db, project_set, value_number(id), call_text(call, "url"),
            value_text(branch_of(call)), hosts, tokens, read_bots(call));
    call_audit(call, action, describe_change(call));
    return op_project_show(call);
}

int op_project_add(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    if (name_check(name, "project", &call->fault) < 0)
        return fault_code(&call->fault);
    row_t added = db_query(call->db, project_add, value_text(name), value_number(call->token_id));
    if (!row_exists(added))
        return fault_set(&call->fault, -EEXIST,
                         "there is a project '%.*s' already; `reflex project set` changes it",
                         BYTES_FORMAT(name));
    return change(call, row_number(added, "id"), "project_add");
}

int op_project_set(call_t *call)
{
    if (wire_get(call->arguments, "url") || wire_get(call->arguments, "branch"))
        db_send(call->db, branch_lock_flows, call_text(call, "name"));
    int64_t id;
    int r = project_lock(call, wire_bytes(call->arguments, "name"), &id);
    return r < 0 ? r : change(call, id, "project_set");
}

int op_project_show(call_t *call)
{
    row_t project = db_query(call->db, project_show, call_text(call, "name"));
    if (!row_exists(project))
        return explain_missing(call, wire_bytes(call->arguments, "name"));
    reply_columns(&call->reply, project);
    return 0;
}

int op_project_list(call_t *call)
{
    call_reply_page(
        call, db_query(call->db, project_list, call_text(call, "after"), call_page_rows(call)));
    return 0;
}

/* The reply has the project as it was, so that the caller can say which secrets went with it. */
int op_project_remove(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    int64_t id;
    db_send(call->db, branch_lock_flows, value_text(name));
    if (project_lock(call, name, &id) < 0 || op_project_show(call) < 0 ||
        leave_remote(call, id, false, "the project was removed") < 0)
        return fault_code(&call->fault);
    db_send(call->db, project_remove, value_number(id));
    call_audit(call, "project_remove", name);
    return 0;
}
