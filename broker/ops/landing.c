/* The handlers of landing.*. flows/landing_request.h puts patches in a queue and takes them out. */
#include "broker/ops/landing.h"

#include "base/text.h"
#include "broker/reply.h"
#include "flows/engine.h"
#include "flows/landing_request.h"

#define ENDED_SHOWN 5

static row_t find_landing(call_t *call, int64_t patch_id, bool is_revert)
{
    return db_query(call->db, landing_show, value_number(patch_id), value_number(is_revert),
                    call_reader(call));
}

static void reply_landing(call_t *call, const char *key, row_t landing)
{
    if (!row_exists(landing)) {
        pack_nil(&call->reply, key);
        return;
    }
    pack_map(&call->reply, key);
    reply_columns(&call->reply, landing);
    pack_end(&call->reply);
}

void landing_reply_both(call_t *call, int64_t patch_id)
{
    row_t landing = find_landing(call, patch_id, false);
    reply_landing(call, "landing", landing);
    reply_landing(call, "revert",
                  row_exists(landing) ? find_landing(call, patch_id, true) : landing);
}

static int check_patch_exists(call_t *call, int64_t id)
{
    if (row_exists(db_query(call->db, patch_find, value_number(id), call_reader(call))))
        return 0;
    return call_explain_missing(call, "patch", id);
}

static int lock_patch(call_t *call, int64_t id, flow_t *ret_patch)
{
    if (check_patch_exists(call, id) < 0)
        return fault_code(&call->fault);
    return engine_lock(call->db, id, ret_patch) ? 0 : call_explain_missing(call, "patch", id);
}

/* A patch whose project has been removed gets no other by default, which may be another
 * repository. */
static int choose_project(call_t *call, int64_t patch_id, bytes_t *ret_name)
{
    row_t standing = db_query(call->db, landing_standing, value_number(patch_id));
    bytes_t named = wire_bytes(call->arguments, "project");
    *ret_name = named.data ? named : row_bytes(standing, "project");
    if (ret_name->data)
        return 0;
    if (row_number(standing, "had_project"))
        return fault_set(&call->fault, -EINVAL,
                         "the project of patch %" PRId64
                         " has been removed; name another with --project",
                         patch_id);
    row_t projects = db_query(call->db, branch_sole);
    *ret_name = row_bytes(projects, "name");
    if (rows_count(projects) == 1)
        return 0;
    return fault_set(&call->fault, -EINVAL, "patch %" PRId64 " was sent to no project%s", patch_id,
                     row_exists(projects)
                         ? "; name one with --project"
                         : ", and none has a repository; an admin can add one with `reflex project "
                           "add NAME url=...`");
}

/* The request's order is the queue's, so the locks are taken first, in their own order. */
static void lock_patches_and_bots(call_t *call)
{
    array_t *ids = db_array(call->db, TYPE_BIGINT);
    WIRE_EACH (id, call->arguments, "ids")
        array_add(ids, value_number(wire_as_int(id)));
    ROWS_EACH (row, db_query(call->db, landing_lock_patches, value_array(ids), call_reader(call)))
        db_send(call->db, bot_lock, row_value(row, "bot"));
}

static int request(call_t *call, int64_t id)
{
    flow_t patch;
    bytes_t project = BYTES_NONE;
    trunk_t trunk;
    if (lock_patch(call, id, &patch) < 0 || choose_project(call, id, &project) < 0 ||
        trunk_lock(call->db, project, &trunk, &call->fault) < 0)
        return fault_code(&call->fault);
    return landing_request(&patch, &trunk, call->token_id, &call->fault);
}

int op_landing_request(call_t *call)
{
    if (wire_count(call->arguments, "ids") == 0)
        return fault_set(&call->fault, -EINVAL, "`ids` is empty; name the patches to land");
    lock_patches_and_bots(call);
    WIRE_EACH (id, call->arguments, "ids")
        if (request(call, wire_as_int(id)) < 0)
            return fault_code(&call->fault);
    pack_array(&call->reply, "landings");
    WIRE_EACH (id, call->arguments, "ids")
        reply_landing(call, NULL, find_landing(call, wire_as_int(id), false));
    pack_end(&call->reply);
    return 0;
}

static int require_landing(call_t *call, bool is_revert, row_t *ret_landing)
{
    int64_t id = wire_int(call->arguments, "id");
    *ret_landing = find_landing(call, id, is_revert);
    if (row_exists(*ret_landing))
        return 0;
    if (check_patch_exists(call, id) < 0)
        return fault_code(&call->fault);
    int64_t original =
        row_number(db_query(call->db, landing_standing, value_number(id)), "retest_of");
    if (original)
        return fault_set(&call->fault, -ENOENT,
                         "patch %" PRId64 " is a retest; name patch %" PRId64 " instead", id,
                         original);
    return fault_set(&call->fault, -ENOENT, "nobody has asked to %s patch %" PRId64,
                     is_revert ? "revert" : "land", id);
}

int op_landing_get(call_t *call)
{
    row_t landing;
    if (require_landing(call, wire_bool(call->arguments, "revert"), &landing) < 0)
        return fault_code(&call->fault);
    bool needs_person = bytes_is(row_bytes(landing, "waits_for"), "approval");
    if (!row_bytes(landing, "finished_at").data &&
        (!needs_person || wire_bool(call->arguments, "until_final")))
        call->awaited_job = row_number(landing, "number");
    reply_columns(&call->reply, landing);
    return 0;
}

static bytes_t describe_cancellation(call_t *call)
{
    row_t token = db_query(call->db, token_name, value_number(call->token_id));
    bytes_t reason = wire_bytes(call->arguments, "reason");
    return bytes_of(db_format(call->db, "cancelled by %.*s%s%.*s", ROW_FORMAT(token, "name"),
                              reason.size > 0 ? ": " : "", BYTES_FORMAT(reason)));
}

/* A patch has at most one open request, and `revert` must say rightly which. So a late cancellation
 * of a landing cannot stop the revert that has followed it. */
int op_landing_cancel(call_t *call)
{
    bool is_revert = wire_bool(call->arguments, "revert");
    if (is_revert && call->role < ROLE_OPERATOR)
        return fault_set(&call->fault, -EPERM, "only an operator may cancel a revert");
    flow_t patch;
    row_t landing;
    if (lock_patch(call, wire_int(call->arguments, "id"), &patch) < 0 ||
        require_landing(call, is_revert, &landing) < 0)
        return fault_code(&call->fault);
    int changed =
        row_bytes(landing, "finished_at").data
            ? 0
            : landing_cancel(&patch, call->token_id, describe_cancellation(call), &call->fault);
    if (changed < 0)
        return changed;
    reply_columns(&call->reply, find_landing(call, patch.id, is_revert));
    pack_bool(&call->reply, "changed", changed);
    return 0;
}

int op_landing_revert(call_t *call)
{
    bytes_t reason = wire_bytes(call->arguments, "reason");
    if (text_trim(reason).size == 0)
        return fault_set(&call->fault, -EINVAL,
                         "a revert needs a reason, for its commit's message");
    flow_t patch;
    if (lock_patch(call, wire_int(call->arguments, "id"), &patch) < 0 ||
        landing_request_revert(&patch, call->token_id, reason, &call->fault) < 0)
        return fault_code(&call->fault);
    reply_columns(&call->reply, find_landing(call, patch.id, true));
    return 0;
}

static int check_state(call_t *call, bytes_t given)
{
    static const char *const states[] = {"queued", "testing",   "landed",
                                         "failed", "cancelled", "ended"};
    for (size_t i = 0; i < ARRAY_LEN(states); i++)
        if (!given.data || bytes_is(given, states[i]))
            return 0;
    return fault_set(&call->fault, -EINVAL,
                     "a landing has no state '%.*s'; give queued, testing, landed, failed or "
                     "cancelled, or ended for the last three",
                     BYTES_FORMAT(given));
}

int op_landing_list(call_t *call)
{
    if (check_state(call, wire_bytes(call->arguments, "state")) < 0)
        return fault_code(&call->fault);
    bytes_t project = wire_bytes(call->arguments, "project");
    row_t page = db_query(call->db, landing_list, value_text(project), call_text(call, "state"),
                          call_cursor(call), call_page_rows(call), call_reader(call));
    /* Landings outlast their project, so its name is questioned only if there are none. */
    if (project.data && !row_exists(page) &&
        trunk_lock(call->db, project, &(trunk_t){0}, &call->fault) < 0)
        return fault_code(&call->fault);
    call_reply_page(call, page);
    return 0;
}

/* `length` counts the landings that do not fit in the reply too. */
static void reply_queue(call_t *call, row_t branch)
{
    value_t id = row_value(branch, "_id");
    pack_map(&call->reply, NULL);
    reply_columns(&call->reply, branch);
    reply_rows(&call->reply, "landings", db_query(call->db, landing_list_open, id));
    reply_rows(
        &call->reply, "ended",
        db_query(call->db, landing_list_ended, id, call_reader(call), value_number(ENDED_SHOWN)));
    pack_end(&call->reply);
}

static int explain_no_queue(call_t *call, bytes_t project)
{
    trunk_t trunk;
    if (trunk_lock(call->db, project, &trunk, &call->fault) < 0)
        return fault_code(&call->fault);
    return trunk_check_url(&trunk, &call->fault);
}

int op_landing_queue(call_t *call)
{
    bytes_t named = wire_bytes(call->arguments, "project");
    row_t branches = db_query(call->db, branch_list, value_text(named));
    if (named.data && !row_exists(branches) && explain_no_queue(call, named) < 0)
        return fault_code(&call->fault);
    pack_array(&call->reply, "queues");
    ROWS_EACH (branch, branches) {
        fault_t why;
        rights_t rights = trunk_rights(call->db, row_number(branch, "_id"), call->token_id);
        if (rights_to_source(&rights, named.data ? &call->fault : &why) == 0)
            reply_queue(call, branch);
        else if (named.data)
            return fault_code(&call->fault);
    }
    pack_end(&call->reply);
    return 0;
}
