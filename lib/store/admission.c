#include "store/admission.h"

#include "rules/allowance.h"
#include "store/catalog.h"
#include "store/record.h"

static void refuse(db_t *db, row_t group, bytes_t type, bytes_t message)
{
    record_end(db, row_value(group, "jobs"), OUTCOME_REFUSED, type, message);
}

static void refuse_quarantined(db_t *db, row_t group, row_t version)
{
    CLEANUP(memory_free)
    char *full_name = string_format("%.*s@%.*s", BYTES_FORMAT(row_bytes(group, "name")),
                                    BYTES_FORMAT(row_bytes(version, "label")));
    CLEANUP(memory_free)
    char *message =
        string_format("%s is quarantined (%.*s); change the file, or run `reflex release %s`",
                      full_name, BYTES_FORMAT(row_bytes(version, "quarantine_reason")), full_name);
    refuse(db, group, bytes_of("Quarantined"), bytes_of(message));
}

static void decide(db_t *db, row_t group)
{
    if (row_bytes(group, "refusal").data) {
        refuse(db, group, row_bytes(group, "refusal_type"), row_bytes(group, "refusal"));
        return;
    }
    row_t version = group;
    if (!row_bytes(group, "label").data)
        version =
            catalog_add_version(db, row_number(group, "reflex_id"), row_number(group, "source_id"),
                                row_bytes(group, "declared_version"));
    if (bytes_is(row_bytes(version, "state"), "quarantined")) {
        refuse_quarantined(db, group, version);
        return;
    }

    allowance_t requested = {.timeout_ms = row_number(group, "timeout_ms")};
    allowance_t declared = {row_number(group, "declared_timeout_ms"),
                            row_number(group, "declared_memory_mb")};
    allowance_t allowance;
    fault_t why;
    if (allowance_decide(db_settings(db), requested, declared,
                         bytes_is(row_bytes(group, "kind"), "test"), &allowance, &why) < 0) {
        refuse(db, group, bytes_of(ERROR_LIMIT_EXCEEDED), bytes_of(why.message));
        return;
    }
    db_query(db, admission_grant, row_value(group, "jobs"), value_number(allowance.timeout_ms),
             value_number(allowance.memory_mb));
    db_news(db)->queued += row_number(group, "count");
}

void admission_decide(db_t *db, const array_t *source_ids)
{
    ROWS_EACH (group, db_query(db, admission_groups, value_array(source_ids)))
        decide(db, group);
}
