/* The handlers of project.*, by which operators say what the tests of a repository may use.
 * store/project.h applies that to a run. */
#include "broker/ops/project.h"

#include "base/text.h"
#include "broker/reply.h"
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

/* A URL may name a folder or a private address of the fleet's own hosts, so it takes an admin. */
static int check_repository(call_t *call)
{
    bytes_t url = wire_bytes(call->arguments, "url"),
            branch = wire_bytes(call->arguments, "branch");
    if (url.data && call->role < ROLE_ADMIN)
        return fault_set(&call->fault, -EPERM,
                         "a project's URL needs the role admin, and this token's is %s",
                         role_name(call->role));
    if (url.size > 0 && project_check_url(url, &call->fault) < 0)
        return fault_code(&call->fault);
    return branch.size > 0 ? project_check_branch(branch, &call->fault) : 0;
}

/* This and read_tokens() give NULL for a list that the request leaves as it is. */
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

/* Returns the project's name, followed by each KEY=VALUE that the request sets. */
static bytes_t describe_change(const call_t *call)
{
    static const char *const keys[] = {"url", "branch", "hosts", "tokens"};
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

static int change(call_t *call, int64_t id, const char *action)
{
    value_t hosts, tokens;
    if (check_repository(call) < 0 || read_hosts(call, &hosts) < 0 ||
        read_tokens(call, &tokens) < 0)
        return fault_code(&call->fault);
    db_send(call->db, project_set, value_number(id), call_text(call, "url"),
            call_text(call, "branch"), hosts, tokens);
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
    if (project_lock(call, name, &id) < 0 || op_project_show(call) < 0)
        return fault_code(&call->fault);
    db_send(call->db, project_remove, value_number(id));
    call_audit(call, "project_remove", name);
    return 0;
}
