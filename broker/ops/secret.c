/* The handlers of secret.*. A value comes in with secret.set, and is encrypted before any statement
 * sees it. No operation gives one back: it leaves only with a lease (secret_lease.h). */
#include "rules/project/secret.h"
#include "broker/ops/project.h"
#include "broker/reply.h"
#include "rules/project/project.h"
#include "store/trunk.h"

static void audit(call_t *call, const char *action, bytes_t project)
{
    call_audit(call, action,
               bytes_of(db_format(call->db, "%.*s, of the project %.*s",
                                  WIRE_FORMAT(call->arguments, "name"), BYTES_FORMAT(project))));
}

/* A lander reads the credentials once, so a change to them needs a new lander. */
static void replace_lander(call_t *call, bytes_t project, bytes_t secret)
{
    trunk_t trunk;
    fault_t unused; /* A project that is gone has no lander. */
    if (project_secret_is_for_git(db_format(call->db, "%.*s", BYTES_FORMAT(secret))) &&
        trunk_lock(call->db, project, &trunk, &unused) == 0 && trunk.has_url) {
        db_send(call->db, lander_dismiss, value_number(trunk.project_id));
        trunk_check_remote(call->db, trunk.project_id);
    }
}

int op_secret_set(call_t *call)
{
    bytes_t project = wire_bytes(call->arguments, "project");
    bytes_t value = wire_bytes(call->arguments, "value");
    secret_place_t place = {.name = wire_bytes(call->arguments, "name")};
    secrets_key_t key;
    if (secret_check_name(place.name, &call->fault) < 0 ||
        secret_check_value(value, &call->fault) < 0 ||
        project_lock(call, project, &place.project_id) < 0 ||
        secrets_key_parse(db_settings(call->db)->secrets_key, &key, &call->fault) < 0)
        return fault_code(&call->fault);
    CLEANUP(buffer_free) buffer_t sealed = {0};
    secret_seal(&key, place, value, &sealed);
    reply_columns(&call->reply,
                  db_query(call->db, secret_put, value_number(place.project_id),
                           value_text(place.name), value_binary(buffer_bytes(&sealed)),
                           value_number(call->token_id)));
    audit(call, "secret_set", project);
    replace_lander(call, project, place.name);
    return 0;
}

int op_secret_list(call_t *call)
{
    bytes_t project = wire_bytes(call->arguments, "project");
    if (project.data && project_lock(call, project, &(int64_t){0}) < 0)
        return fault_code(&call->fault);
    secrets_key_t key;
    bool has_key = secrets_key_parse(db_settings(call->db)->secrets_key, &key, &(fault_t){0}) == 0;
    call_reply_page(call, db_query(call->db, secret_list, value_text(project),
                                   call_number(call, "after"), call_page_rows(call),
                                   has_key ? value_binary(secrets_key_id(key)) : VALUE_NULL));
    return 0;
}

int op_secret_remove(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    if (secret_check_name(name, &call->fault) < 0)
        return fault_code(&call->fault);
    row_t secret = db_query(call->db, secret_named, value_text(name), call_text(call, "project"));
    if (!row_exists(secret))
        return fault_set(
            &call->fault, -ENOENT, "there is no secret %.*s%s; `reflex secret list` shows them",
            BYTES_FORMAT(name), wire_get(call->arguments, "project") ? " in that project" : "");
    if (rows_count(secret) > 1)
        return fault_set(&call->fault, -EINVAL,
                         "%zu projects have a secret %.*s; name one with --project",
                         rows_count(secret), BYTES_FORMAT(name));
    db_send(call->db, secret_remove, row_value(secret, "id"));
    audit(call, "secret_remove", row_bytes(secret, "project"));
    replace_lander(call, row_bytes(secret, "project"), name);
    pack_text(&call->reply, "name", name);
    pack_text(&call->reply, "project", row_bytes(secret, "project"));
    return 0;
}
