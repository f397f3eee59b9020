#include "store/trunk.h"

#include "store/bot.h"

int trunk_lock(db_t *db, bytes_t project, trunk_t *ret_self, fault_t *fault)
{
    row_t row = db_query(db, project_lock, value_text(project));
    if (!row_exists(row))
        return fault_set(
            fault, -ENOENT,
            "there is no project '%.*s'; an admin can add it with `reflex project add`",
            BYTES_FORMAT(project));
    *ret_self = (trunk_t){row_number(row, "id"), row_bytes(row, "name"), row_number(row, "has_url"),
                          row_number(row, "created_by")};
    return 0;
}

int trunk_check_url(const trunk_t *self, fault_t *fault)
{
    if (self->has_url)
        return 0;
    return fault_set(fault, -EINVAL,
                     "the project '%.*s' has no repository; an admin can name one with `reflex "
                     "project set %.*s url=...`",
                     BYTES_FORMAT(self->project), BYTES_FORMAT(self->project));
}

rights_t trunk_rights(db_t *db, int64_t project_id, int64_t token_id)
{
    row_t row = db_query(db, branch_rights, value_number(project_id), value_number(token_id));
    rights_t rights = {
        .token = row_bytes(row, "token"),
        .project = row_bytes(row, "project"),
        .role = role_parse(row_bytes(row, "role")),
        .is_revoked = row_number(row, "is_revoked"),
        .is_listed = row_number(row, "is_listed"),
        .lists_any_bot = row_number(row, "lists_any_bot"),
    };
    if (rights.role == ROLE_BOT)
        rights.may_land =
            json_is_true(json_object_get(bot_thresholds(db, rights.token).values, "may_land"));
    return rights;
}

int trunk_enter(db_t *db, bytes_t project, int64_t token_id, trunk_t *ret_self, fault_t *fault)
{
    if (trunk_lock(db, project, ret_self, fault) < 0)
        return fault_code(fault);
    rights_t rights = trunk_rights(db, ret_self->project_id, token_id);
    return rights_to_source(&rights, fault);
}

/* Such flows have no jobs yet, so the limit on queued jobs does not hold them back. */
int trunk_check_may_await(db_t *db, const trunk_t *self, fault_t *fault)
{
    if (trunk_check_url(self, fault) < 0)
        return fault_code(fault);
    int64_t count_max = db_settings(db)->landing_queue_max;
    if (row_number(db_query(db, branch_count_waiting, value_number(self->project_id)), "count") <
        count_max)
        return 0;
    return fault_set(fault, -E2BIG,
                     "at most %" PRId64 " patches and CI runs may wait for the tip of the project "
                     "'%.*s' (REFLEX_LANDING_QUEUE_MAX); `reflex queue %.*s` says why they wait",
                     count_max, BYTES_FORMAT(self->project), BYTES_FORMAT(self->project));
}

void trunk_await_lander(db_t *db, int64_t project_id, int64_t flow_id)
{
    db_send(db, branch_await, value_number(flow_id), value_number(project_id));
    trunk_wake_lander(db, project_id);
}

void trunk_check_remote(db_t *db, int64_t project_id)
{
    db_send(db, branch_check, value_number(project_id));
    trunk_wake_lander(db, project_id);
}

void trunk_wake_lander(db_t *db, int64_t project_id)
{
    db_send(db, lander_wake, value_number(project_id));
    db_news(db)->flows++;
}
