/* The handlers of reflex.*. They read the catalog of reflexes and their versions, and carry out
 * what a person does to a version: rate, quarantine, release, allow or roll back. */
#include "broker/ops/redact.h"
#include "broker/reply.h"
#include "rules/access.h"
#include "store/catalog.h"
#include "store/journal.h"
#include "store/ledger.h"
#include "store/probation.h"
#include "store/quarantine.h"

#define PERCENTILE_RUNS 1000
#define TREND_RUNS 50

int op_reflex_list(call_t *call)
{
    row_t page = db_query(call->db, reflex_list, call_text(call, "after"), call_page_rows(call),
                          call_reader(call));
    call_reply_page(call, redact(call, page, "summary"));
    return 0;
}

int op_reflex_catalog(call_t *call)
{
    static const class_t verified[] = {CLASS_TRUSTED, CLASS_RESTRICTED, CLASS_ADMIN_ONLY};
    array_t *classes = db_array(call->db, TYPE_TEXT);
    for (size_t i = 0; i < ARRAY_LEN(verified); i++)
        if (access_to_run(call->role, verified[i], bytes_of(""), &(fault_t){0}) == 0)
            array_add(classes, value_string(class_name(verified[i])));
    call_reply_page(call,
                    db_query(call->db, reflex_catalog, call_text(call, "after"),
                             call_page_rows(call), value_array(classes), call_text(call, "name")));
    return 0;
}

static int find(call_t *call, row_t *ret_version)
{
    bytes_t name = wire_bytes(call->arguments, "name"),
            label = wire_bytes(call->arguments, "version");
    bytes_t hash = wire_bytes(call->arguments, "source_hash");
    if (!label.data && hash.data)
        label = row_bytes(db_query(call->db, version_label, value_text(name), value_binary(hash)),
                          "label");
    /* A file that the fleet has not seen stands for the newest version. But reflex.allow must never
     * grant anything to other code than the caller looked at. */
    if (!label.data && hash.data && call->op == OP_reflex_allow)
        return fault_set(&call->fault, -EINVAL,
                         "the fleet has not seen this file; `reflex sandbox simulate %.*s` shows "
                         "what it does and gives it a version to allow",
                         BYTES_FORMAT(name));
    return catalog_find(call->db, name, label, ret_version, &call->fault);
}

static row_t standing_of(call_t *call, row_t version)
{
    row_t shown = db_query(call->db, version_show, row_value(version, "id"), call_reader(call));
    return redact(call, shown, "summary", "description", "input_schema", "source_sha256", "hosts",
                  "secrets", "missing_secrets", "files");
}

static int show(call_t *call, row_t version)
{
    reply_columns(&call->reply, standing_of(call, version));
    row_t probation = db_query(call->db, probation_show, row_value(version, "id"));
    if (row_exists(probation)) {
        pack_map(&call->reply, "probation");
        reply_columns(&call->reply, probation);
        pack_end(&call->reply);
    } else {
        pack_nil(&call->reply, "probation");
    }
    return 0;
}

int op_reflex_show(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    return r < 0 ? r : show(call, version);
}

int op_reflex_metrics(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    if (r < 0)
        return r;
    packer_t *out = &call->reply;
    value_t reflex = row_value(version, "reflex_id");
    bool of_one = wire_get(call->arguments, "version");
    value_t only = of_one ? row_value(version, "id") : VALUE_NULL;
    pack_text(out, "name", wire_bytes(call->arguments, "name"));
    pack_text(out, "version", of_one ? row_bytes(version, "label") : BYTES_NONE);
    pack_int(out, "trust", row_number(standing_of(call, version), "trust"));

    int64_t runs = 0;
    pack_map(out, "outcomes");
    ROWS_EACH (row, db_query(call->db, metrics_outcomes, reflex, only)) {
        pack_int(out, row_bytes(row, "outcome").data, row_number(row, "count"));
        runs += row_number(row, "count");
    }
    pack_end(out);
    pack_int(out, "runs", runs);

    ROWS_EACH (
        row, db_query(call->db, metrics_percentiles, reflex, only, value_number(PERCENTILE_RUNS))) {
        pack_map(out, row_bytes(row, "measure").data);
        reply_columns(out, row);
        pack_end(out);
    }
    reply_rows(out, "recent",
               db_query(call->db, metrics_recent, reflex, only, value_number(TREND_RUNS)));
    return 0;
}

int op_reflex_trust(call_t *call)
{
    row_t newest;
    int r = catalog_find(call->db, wire_bytes(call->arguments, "name"), BYTES_NONE, &newest,
                         &call->fault);
    if (r == 0)
        call_reply_page(call, db_query(call->db, trust_list, row_value(newest, "reflex_id"),
                                       call_cursor(call), call_page_rows(call)));
    return r;
}

int op_reflex_history(call_t *call)
{
    row_t newest;
    int r = catalog_find(call->db, wire_bytes(call->arguments, "name"), BYTES_NONE, &newest,
                         &call->fault);
    if (r < 0)
        return r;
    row_t page = db_query(call->db, version_history, row_value(newest, "reflex_id"),
                          call_number(call, "after"), call_page_rows(call), call_reader(call));
    call_reply_page(call, redact(call, page, "summary", "source_sha256", "files"));
    return 0;
}

int op_reflex_source(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    if (r == 0)
        r = catalog_check_readable(call->db, version, call->role, call->token_id, &call->fault);
    if (r < 0)
        return r;
    pack_text(&call->reply, "version", row_bytes(version, "label"));
    pack_binary(&call->reply, "source", row_bytes(version, "content"));
    pack_binary(&call->reply, "promoted", row_bytes(version, "alias"));
    bytes_t files = row_bytes(version, "files");
    pack_binary(&call->reply, "files", files.data ? files : bytes_of("[]"));
    return 0;
}

/* Finds the version and locks its reflex, so that no promotion can come between the reading and the
 * caller's change. */
static int find_locked(call_t *call, row_t *ret_version)
{
    int r = find(call, ret_version);
    if (r < 0)
        return r;
    db_query(call->db, reflex_lock, row_value(*ret_version, "reflex_id"));
    return find(call, ret_version);
}

/* Replies as reflex.show does, with the field `changed`. A change gets the audit entry `action`,
 * unless that is NULL. */
static int conclude(call_t *call, row_t version, bool changed, const char *action)
{
    if (changed && action)
        journal_audit(call->db, (audit_t){call->token_id, action, row_number(version, "id"),
                                          .detail = wire_bytes(call->arguments, "reason")});
    db_news(call->db)->catalog += changed;
    pack_bool(&call->reply, "changed", changed);
    return show(call, version);
}

int op_reflex_rate(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    if (r < 0)
        return r;
    bool changed = ledger_credit(call->db, row_number(version, "id"), call->token_id, "rating");
    return conclude(call, version, changed, "rate");
}

int op_reflex_quarantine(call_t *call)
{
    row_t version;
    int r = find_locked(call, &version);
    if (r < 0)
        return r;
    bytes_t reason = wire_bytes(call->arguments, "reason");
    bool changed = quarantine_version(call->db, row_number(version, "id"), call->token_id,
                                      reason.size > 0 ? reason : bytes_of("by hand"));
    return conclude(call, version, changed, NULL);
}

int op_reflex_release(call_t *call)
{
    row_t version;
    int r = find_locked(call, &version);
    if (r < 0)
        return r;
    if (access_to_decide(call->role, row_number(version, "admin_only"), &call->fault) < 0)
        return fault_code(&call->fault);
    row_t changed = db_query(call->db, version_release, row_value(version, "id"));
    return conclude(call, version, row_exists(changed), "release");
}

int op_reflex_allow(call_t *call)
{
    row_t version;
    int r = find_locked(call, &version);
    if (r < 0)
        return r;
    if (!row_number(version, "wants_network") && !row_bytes(version, "hosts").data &&
        !row_number(version, "uses_model"))
        return fault_set(
            &call->fault, -EINVAL,
            "version %.*s does not ask for the network or call llm(); add "
            "ALLOW_EXTERNAL = True, or a list of hosts, to the file, and allow that version",
            ROW_FORMAT(version, "label"));
    row_t changed = db_query(call->db, version_allow, row_value(version, "id"));
    return conclude(call, version, row_exists(changed), "allow");
}

int op_reflex_rollback(call_t *call)
{
    row_t named;
    int r = find_locked(call, &named);
    if (r < 0)
        return r;
    bytes_t name = wire_bytes(call->arguments, "name");
    row_t target = wire_get(call->arguments, "version")
                       ? named
                       : db_query(call->db, version_before, row_value(named, "serving_id"));
    if (!row_exists(target))
        return fault_set(&call->fault, -ENOENT,
                         "%.*s has no earlier verified version that was not rolled back itself; "
                         "name one of those that `reflex history %.*s` lists",
                         BYTES_FORMAT(name), BYTES_FORMAT(name));
    if (!bytes_is(row_bytes(target, "state"), "verified"))
        return fault_set(&call->fault, -EINVAL,
                         "only a verified version can serve, and the state of %.*s %.*s is %.*s",
                         BYTES_FORMAT(name), ROW_FORMAT(target, "label"),
                         ROW_FORMAT(target, "state"));
    if (access_to_decide(call->role,
                         row_number(named, "serves_admin_only") || row_number(target, "admin_only"),
                         &call->fault) < 0)
        return fault_code(&call->fault);
    int64_t reflex_id = row_number(named, "reflex_id");
    bool changes = row_number(target, "id") != row_number(named, "serving_id");
    catalog_roll_back(call->db, reflex_id, row_number(target, "id"));
    /* A person's choice stands, even if it is the version that was serving on probation. */
    if (probation_end(call->db, reflex_id, "a person chose the version that serves") && !changes)
        journal_audit(call->db, (audit_t){call->token_id, "probation_end", row_number(target, "id"),
                                          .detail = wire_bytes(call->arguments, "reason")});
    return conclude(call, target, changes, "rollback");
}
