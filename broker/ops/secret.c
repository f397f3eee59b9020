/* The handlers of secret.*. A value comes in with secret.set, and is encrypted before any statement
 * sees it. No operation gives one back: it leaves only with a lease (secret_lease.h). */
#include "rules/project/secret.h"
#include "broker/ops/project.h"
#include "broker/reply.h"
#include "rules/access.h"
#include "rules/project/project.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/trunk.h"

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

/* `secret` is a row with the name of its `project` or of its `reflex`. */
static void note_change(call_t *call, const char *action, row_t secret, int64_t reflex_id)
{
    const char *holder = reflex_id ? "reflex" : "project";
    bytes_t name = wire_bytes(call->arguments, "name"),
            reason = wire_bytes(call->arguments, "reason");
    const char *detail =
        db_format(call->db, "%.*s, of the %s %.*s%s%.*s", BYTES_FORMAT(name), holder,
                  ROW_FORMAT(secret, holder), reason.size > 0 ? ": " : "", BYTES_FORMAT(reason));
    journal_audit(call->db, (audit_t){call->token_id, action, .detail = bytes_of(detail),
                                      .reflex_id = reflex_id});
    if (!reflex_id)
        replace_lander(call, row_bytes(secret, "project"), name);
}

/* Locks the project or the reflex that the request names, if it names one. A reflex must exist
 * already, or else its secret would wait for whoever took the name first. */
static int lock_holder(call_t *call, secret_place_t *place, bool *ret_is_admin_only)
{
    bytes_t project = wire_bytes(call->arguments, "project"),
            reflex = wire_bytes(call->arguments, "reflex");
    if (project.data && reflex.data)
        return fault_set(&call->fault, -EINVAL,
                         "a secret belongs to a project or to a reflex; name only one of them");
    if (!reflex.data)
        return project.data ? project_lock(call, project, &place->project_id) : 0;
    row_t newest;
    if (catalog_find(call->db, reflex, BYTES_NONE, &newest, &call->fault) < 0)
        return fault_code(&call->fault);
    db_send(call->db, reflex_lock, row_value(newest, "reflex_id"));
    place->reflex_id = row_number(newest, "reflex_id");
    *ret_is_admin_only = row_number(newest, "serves_admin_only");
    return 0;
}

int op_secret_set(call_t *call)
{
    bytes_t value = wire_bytes(call->arguments, "value");
    secret_place_t place = {.name = wire_bytes(call->arguments, "name")};
    secrets_key_t key;
    bool is_admin_only = false;
    if (secret_check_name(place.name, &call->fault) < 0 ||
        secret_check_value(value, &call->fault) < 0 ||
        lock_holder(call, &place, &is_admin_only) < 0 ||
        access_to_decide(call->role, is_admin_only, &call->fault) < 0 ||
        secrets_key_parse(db_settings(call->db)->secrets_key, &key, &call->fault) < 0)
        return fault_code(&call->fault);
    if (!place.project_id && !place.reflex_id)
        return fault_set(&call->fault, -EINVAL,
                         "give `project` or `reflex`, to say whose secret it is");
    CLEANUP(buffer_free) buffer_t sealed = {0};
    secret_seal(&key, place, value, &sealed);
    row_t stored = db_query(call->db, secret_put, value_id(place.project_id),
                            value_text(place.name), value_binary(buffer_bytes(&sealed)),
                            value_number(call->token_id), value_id(place.reflex_id));
    reply_columns(&call->reply, stored);
    note_change(call, "secret_set", stored, place.reflex_id);
    return 0;
}

int op_secret_list(call_t *call)
{
    if (lock_holder(call, &(secret_place_t){0}, &(bool){false}) < 0)
        return fault_code(&call->fault);
    secrets_key_t key;
    bool has_key = secrets_key_parse(db_settings(call->db)->secrets_key, &key, &(fault_t){0}) == 0;
    call_reply_page(call, db_query(call->db, secret_list, call_text(call, "project"),
                                   call_number(call, "after"), call_page_rows(call),
                                   has_key ? value_binary(secrets_key_id(key)) : VALUE_NULL,
                                   call_text(call, "reflex")));
    return 0;
}

int op_secret_remove(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    if (secret_check_name(name, &call->fault) < 0)
        return fault_code(&call->fault);
    row_t secret = db_query(call->db, secret_named, value_text(name), call_text(call, "project"),
                            call_text(call, "reflex"));
    if (!row_exists(secret))
        return fault_set(&call->fault, -ENOENT,
                         "there is no secret %.*s%s; `reflex secret list` shows them",
                         BYTES_FORMAT(name),
                         wire_get(call->arguments, "project")  ? " in that project"
                         : wire_get(call->arguments, "reflex") ? " of that reflex"
                                                               : "");
    if (rows_count(secret) > 1)
        return fault_set(&call->fault, -EINVAL,
                         "there are %zu secrets named %.*s; choose with --project or --reflex",
                         rows_count(secret), BYTES_FORMAT(name));
    if (access_to_decide(call->role, row_number(secret, "admin_only"), &call->fault) < 0)
        return fault_code(&call->fault);
    db_send(call->db, secret_remove, row_value(secret, "id"));
    note_change(call, "secret_remove", secret, row_number(secret, "reflex_id"));
    pack_text(&call->reply, "name", name);
    pack_text(&call->reply, "project", row_bytes(secret, "project"));
    pack_text(&call->reply, "reflex", row_bytes(secret, "reflex"));
    return 0;
}
