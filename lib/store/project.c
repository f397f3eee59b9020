#include "store/project.h"

#include "rules/project/project.h"

static array_t *texts_of(db_t *db, strings_t strings)
{
    array_t *texts = db_array(db, TYPE_TEXT);
    ITEMS_EACH (string, strings)
        array_add(texts, value_string(*string));
    return texts;
}

static row_t find_grants(db_t *db, bytes_t project, int64_t token_id, strings_t secrets,
                         strings_t hosts)
{
    array_t *wanted_secrets = texts_of(db, secrets), *wanted_hosts = texts_of(db, hosts);
    return db_query(db, project_grants, value_text(project), value_number(token_id),
                    value_array(wanted_secrets), value_array(wanted_hosts));
}

/* `found` is the row of project_grants.sql. A token that may not use the project learns nothing of
 * its secrets or hosts. */
static int check_grants(row_t found, bytes_t project, const char *wanted, fault_t *fault)
{
    if (!row_exists(found))
        return fault_set(fault, -EPERM,
                         "reflex.yaml asks for %s, and there is no project '%.*s' to grant them; "
                         "an operator can add it with `reflex project add %.*s`",
                         wanted, BYTES_FORMAT(project), BYTES_FORMAT(project));
    if (!row_number(found, "may_use"))
        return fault_set(fault, -EPERM,
                         "reflex.yaml asks for %s, and the token '%.*s' may not use those of the "
                         "project '%.*s'; an operator can add it to the list in `reflex project "
                         "set %.*s tokens=...`",
                         wanted, ROW_FORMAT(found, "token"), BYTES_FORMAT(project),
                         BYTES_FORMAT(project));
    if (row_bytes(found, "missing_secret").data)
        return fault_set(fault, -EPERM,
                         "reflex.yaml asks for the secret %.*s, which the project does not have; "
                         "an operator can give it with `reflex secret set %.*s --project %.*s`",
                         ROW_FORMAT(found, "missing_secret"), ROW_FORMAT(found, "missing_secret"),
                         BYTES_FORMAT(project));
    if (row_bytes(found, "missing_hosts").data)
        return fault_set(fault, -EPERM,
                         "reflex.yaml asks for %.*s, which the project's tests may not reach; an "
                         "operator can allow that with `reflex project set %.*s hosts=%.*s%.*s`",
                         ROW_FORMAT(found, "missing_hosts"), BYTES_FORMAT(project),
                         ROW_FORMAT(found, "listed_hosts"), ROW_FORMAT(found, "missing_hosts"));
    return 0;
}

int project_grant(db_t *db, const project_request_t *request, const repository_plan_t *plan,
                  project_grant_t *ret_grant, fault_t *fault)
{
    if (request->is_untrusted || plan->secrets.count + plan->hosts.count == 0) {
        *ret_grant = (project_grant_t){0};
        return 0;
    }
    ITEMS_EACH (name, plan->secrets)
        if (project_secret_is_for_git(*name))
            return fault_set(fault, -EPERM,
                             "reflex.yaml asks for the secret %s, which is only for fetching and "
                             "pushing, and is never given to a test; use a secret of another name",
                             *name);
    const char *wanted = plan->hosts.count == 0     ? "secrets"
                         : plan->secrets.count == 0 ? "hosts"
                                                    : "secrets and hosts";
    if (!request->project.data)
        return fault_set(fault, -EPERM,
                         "reflex.yaml asks for %s; name the project that grants them with "
                         "--project, or give --untrusted to run without them",
                         wanted);
    row_t found = find_grants(db, request->project, request->token_id, plan->secrets, plan->hosts);
    if (check_grants(found, request->project, wanted, fault) < 0)
        return fault_code(fault);

    buffer_t hosts = {0};
    ITEMS_EACH (host, plan->hosts)
        buffer_join(&hosts, " ", bytes_of(*host));
    array_t *ids = db_array(db, TYPE_BIGINT);
    size_t offset = 0;
    for (bytes_t id; cell_next_item(row_bytes(found, "secret_ids"), &offset, &id);)
        array_add(ids, value_binary(id));
    *ret_grant =
        (project_grant_t){arena_keep_buffer(db_arena(db), &hosts), ids->count > 0 ? ids : NULL};
    return 0;
}

int project_check_name(db_t *db, bytes_t name, int64_t token_id, fault_t *fault)
{
    row_t found = find_grants(db, name, token_id, (strings_t){0}, (strings_t){0});
    if (!row_exists(found) || row_number(found, "may_use"))
        return 0;
    return fault_set(
        fault, -EPERM,
        "the token '%.*s' may not add runs to the project '%.*s'; give another name with "
        "--project, or have an operator list it in `reflex project set %.*s tokens=...`",
        ROW_FORMAT(found, "token"), BYTES_FORMAT(name), BYTES_FORMAT(name));
}

bool project_lists_token(db_t *db, bytes_t project, int64_t token_id)
{
    return project.data &&
           row_number(find_grants(db, project, token_id, (strings_t){0}, (strings_t){0}),
                      "is_listed");
}

void project_give_secrets(db_t *db, const project_grant_t *grant, const queued_job_t *jobs,
                          size_t count)
{
    if (!grant->secret_ids)
        return;
    array_t *ids = db_array(db, TYPE_BIGINT);
    for (size_t i = 0; i < count; i++) {
        assert(!jobs[i].is_cached);
        array_add(ids, value_number(jobs[i].id));
    }
    db_send(db, secret_give, value_array(ids), value_array(grant->secret_ids));
}
