#include "store/admission.h"

#include "base/payload.h"
#include "rules/access.h"
#include "rules/allowance.h"
#include "store/catalog.h"
#include "store/ending.h"
#include "store/journal.h"

int admission_check_spec(const settings_t *settings, const job_spec_t *spec,
                         job_limits_t *ret_granted, fault_t *fault)
{
    if (spec->mounts.source_id)
        return allowance_check_sizes(settings, 0, payload_size(spec->inputs), fault);
    if (!kinds[spec->kind].in_repository) {
        *ret_granted = (job_limits_t){ALLOWANCE_TO_READ.timeout_ms, ALLOWANCE_TO_READ.memory_mb};
        return 0;
    }
    const job_limits_t *asked = &spec->limits;
    allowance_t usual = {settings->suite_timeout_s * 1000, settings->suite_memory_mb}, granted;
    if (allowance_decide(settings, (allowance_t){asked->timeout_ms, asked->memory_mb}, usual, false,
                         &granted, fault) < 0)
        return fault_code(fault);
    *ret_granted =
        (job_limits_t){granted.timeout_ms, granted.memory_mb,
                       asked->processes_max ? asked->processes_max : settings->suite_processes_max};
    return 0;
}

/* Jobs of one source that are alike in all that admission goes by: a row of admission_groups.sql.
 */
typedef struct {
    db_t *db;
    row_t row;
    kind_t kind;
    role_t role;
    bytes_t name;
    bool verified;
    row_t version; /* id, label, state and quarantine_reason */
    allowance_t allowance;
} job_group_t;

/* This and the checks below return whether the jobs may go on. */
static bool refuse(const job_group_t *group, bytes_t type, bytes_t message)
{
    ending_record(group->db, row_value(group->row, "jobs"), OUTCOME_REFUSED, type, message);
    return false;
}

static bool check_access(const job_group_t *group)
{
    fault_t why;
    row_t row = group->row;
    if ((group->verified
             ? access_to_run(group->role, class_parse(row_bytes(row, "classification")),
                             group->name, &why)
             : access_to_name(group->role, row_number(row, "owns_name"), group->name, &why)) == 0)
        return true;
    journal_audit(group->db, (audit_t){row_number(row, "token_id"), "forbidden",
                                       row_number(row, "id"), row_number(row, "first"),
                                       bytes_of(why.message), row_number(row, "reflex_id")});
    return refuse(group, bytes_of("NotPermitted"), bytes_of(why.message));
}

/* A verified run has the version that was serving when it was submitted, if there was one. */
static bool check_serving(const job_group_t *group)
{
    if (!group->verified || row_bytes(group->row, "classification").data)
        return true;
    return refuse(group, bytes_of("NotVerified"),
                  bytes_of(db_format(group->db,
                                     "%.*s has no verified version; `reflex promote` it, or use "
                                     "`reflex sandbox run`",
                                     BYTES_FORMAT(group->name))));
}

static bool check_source(const job_group_t *group)
{
    bytes_t refusal = row_bytes(group->row, "refusal");
    return !refusal.data || refuse(group, row_bytes(group->row, "refusal_type"), refusal);
}

static bool check_version(job_group_t *group)
{
    row_t row = group->row;
    bool by_bot = group->role == ROLE_BOT && !group->verified;
    bool is_marked = row_number(row, "from_bot") &&
                     class_parse(row_bytes(row, "own_class")) == CLASS_AUTO_GENERATED;
    /* A trial may be of the verified version, which is the fleet's choice and not the bot's. */
    if (by_bot && !is_marked && group->kind != KIND_TRIAL) {
        db_send(group->db, reflex_lock, row_value(row, "reflex_id"));
        db_send(group->db, source_mark, row_value(row, "source_id"), row_value(row, "id"));
    }
    if (!row_number(row, "id"))
        group->version = catalog_add_version(
            group->db, row_number(row, "reflex_id"), row_number(row, "source_id"),
            row_bytes(row, "declared_version"), row_number(row, "token_id"),
            !by_bot && !row_number(row, "from_bot"));
    if (group->kind == KIND_SIMULATE ||
        !bytes_is(row_bytes(group->version, "state"), "quarantined"))
        return true;

    const char *full_name = db_format(group->db, "%.*s@%.*s", BYTES_FORMAT(group->name),
                                      ROW_FORMAT(group->version, "label"));
    return refuse(group, bytes_of("Quarantined"),
                  bytes_of(db_format(
                      group->db, "%s is quarantined (%.*s); %s, or run `reflex release %s`",
                      full_name, ROW_FORMAT(group->version, "quarantine_reason"),
                      group->verified ? "`reflex rollback` it" : "change the file", full_name)));
}

static bool check_allowance(job_group_t *group)
{
    group->allowance = ALLOWANCE_TO_READ;
    if (!kinds[group->kind].executes)
        return true;
    allowance_t requested = {.timeout_ms = row_number(group->row, "timeout_ms")};
    allowance_t declared = {row_number(group->row, "declared_timeout_ms"),
                            row_number(group->row, "declared_memory_mb")};
    fault_t why;
    const settings_t *settings = db_settings(group->db);
    bool runs_two_versions = group->kind == KIND_REFLEX_EVIDENCE;
    if (allowance_decide(settings, requested, declared,
                         kinds[group->kind].runs_tests || runs_two_versions, &group->allowance,
                         &why) < 0)
        return refuse(group, bytes_of(ERROR_LIMIT_EXCEEDED), bytes_of(why.message));
    if (runs_two_versions)
        group->allowance.memory_mb = MIN(2 * group->allowance.memory_mb, settings->memory_max_mb);
    return true;
}

/* The values are looked up again as the run is leased (broker/ops/secret_lease.h). */
static bool check_secrets(const job_group_t *group)
{
    if (!group->verified || !row_bytes(group->row, "secrets").data)
        return true;
    row_t missing = db_query(group->db, secret_missing, row_value(group->row, "reflex_id"),
                             row_value(group->row, "secrets"));
    if (!row_bytes(missing, "name").data)
        return true;
    return refuse(group, bytes_of(ERROR_NOT_GRANTED),
                  bytes_of(db_format(group->db,
                                     "%.*s declares the secret %.*s, and has not been given it; an "
                                     "operator can run `reflex secret set %.*s --reflex %.*s`",
                                     BYTES_FORMAT(group->name), ROW_FORMAT(missing, "name"),
                                     ROW_FORMAT(missing, "name"), BYTES_FORMAT(group->name))));
}

static void list_needs(const job_group_t *group, buffer_t *needs)
{
    class_t class = class_parse(row_bytes(group->row, "classification"));
    bool gets_allowed = group->verified || access_to_network(group->role, group->kind, class);
    bool names_hosts = row_bytes(group->row, "hosts").data;
    /* A verified version's hosts were granted by the person who let it be promoted. */
    if ((gets_allowed && row_number(group->row, "network_allowed")) ||
        (group->verified && names_hosts))
        buffer_join(needs, " ", bytes_of(names_hosts ? NEED_HOSTS : NEED_NETWORK));
    if (row_number(group->row, "uses_model") &&
        (group->verified || (gets_allowed && row_number(group->row, "model_allowed"))))
        buffer_join(needs, " ", bytes_of(NEED_MODEL));
    if (group->verified && row_number(group->row, "uses_memory"))
        buffer_join(needs, " ", bytes_of(NEED_MEMORY));
    for (bytes_t rest = row_bytes(group->row, "binaries"), name; bytes_split(&rest, ' ', &name);) {
        buffer_join(needs, " ", bytes_of(NEED_BINARY));
        buffer_add(needs, name);
    }
}

static void grant(const job_group_t *group)
{
    db_t *db = group->db;
    row_t row = group->row;
    CLEANUP(buffer_free) buffer_t needs = {0};
    if (kinds[group->kind].executes)
        list_needs(group, &needs);
    else if (kinds[group->kind].reads_memory)
        buffer_add(&needs, bytes_of(NEED_MEMORY));
    bool waits =
        group->verified && class_parse(row_bytes(row, "classification")) == CLASS_RESTRICTED;
    db_send(db, admission_grant, row_value(row, "jobs"), value_number(group->allowance.timeout_ms),
            value_number(group->allowance.memory_mb), value_text(buffer_bytes(&needs)),
            value_number(needs_have_effects(buffer_bytes(&needs))), value_number(waits));
    if (waits)
        journal_notify(db, "approval_needed", row_number(row, "id"), row_number(row, "first"),
                       db_format(db,
                                 "is restricted, and %.*s asks to run it; see `reflex approvals`",
                                 ROW_FORMAT(row, "submitter")));
    else
        news_add_queued(db_news(db), row_number(row, "count"),
                        needs.size > 0 || row_number(row, "has_labels"));
}

void admission_decide(db_t *db, const array_t *source_ids)
{
    ROWS_EACH (row, db_query(db, admission_groups, value_array(source_ids))) {
        job_group_t group = {
            .db = db,
            .row = row,
            .kind = kind_parse(row_bytes(row, "kind")),
            .role = role_parse(row_bytes(row, "role")),
            .name = row_bytes(row, "name"),
            .verified = row_number(row, "verified"),
            .version = row,
        };
        if (check_access(&group) && check_serving(&group) && check_source(&group) &&
            check_version(&group) && check_allowance(&group) && check_secrets(&group))
            grant(&group);
    }
}
