#include "store/catalog.h"

#include "base/text.h"
#include "rules/access.h"
#include "rules/version.h"
#include "store/ledger.h"

static int no_such_name(db_t *db, bytes_t name, fault_t *fault)
{
    suggestion_t suggestion = {.typed = name};
    ROWS_EACH (reflex, db_query(db, reflex_names))
        suggestion_offer(&suggestion, row_bytes(reflex, "name"));
    if (suggestion.best[0])
        return fault_set(fault, -ENOENT, "there is no reflex named '%.*s'; did you mean '%s'?",
                         BYTES_FORMAT(name), suggestion.best);
    return fault_set(fault, -ENOENT,
                     "there is no reflex named '%.*s'; the fleet learns of one when its file is "
                     "first run, and `reflex list` shows those that it knows",
                     BYTES_FORMAT(name));
}

int catalog_find(db_t *db, bytes_t name, bytes_t label, row_t *ret_version, fault_t *fault)
{
    row_t found =
        db_query(db, version_find, value_text(name), value_text(version_canonical(label)));
    if (row_number(found, "id")) {
        *ret_version = found;
        return 0;
    }
    if (!row_exists(found))
        return no_such_name(db, name, fault);
    row_t newest = db_query(db, version_find, value_text(name), VALUE_NULL);
    if (!row_number(newest, "id"))
        return fault_set(fault, -ENOENT,
                         "'%.*s' has no version yet: each file of that name was refused, or is "
                         "still waiting for a worker",
                         BYTES_FORMAT(name));
    return fault_set(fault, -ENOENT, "'%.*s' has no version %.*s; its newest is %.*s",
                     BYTES_FORMAT(name), BYTES_FORMAT(label),
                     BYTES_FORMAT(row_bytes(newest, "label")));
}

int catalog_check_readable(db_t *db, row_t version, role_t role, int64_t token_id, fault_t *fault)
{
    bool was_promoted = row_number(version, "was_promoted");
    if (access_may_read(role, was_promoted, false))
        return 0;
    row_t sender =
        db_query(db, source_sender_find, value_number(token_id), row_value(version, "source_id"));
    return access_to_source(role, was_promoted, row_number(sender, "sent_it"),
                            row_bytes(version, "name"), fault);
}

typedef struct {
    bytes_t *items;
    size_t count;
} labels_t;

/* Lists every label that finds one of these versions. With `only_promoted`, it lists only the
 * present labels of the promoted versions. */
static labels_t labels_of(db_t *db, row_t versions, bool only_promoted)
{
    labels_t labels = {db_alloc(db, 2 * rows_count(versions), sizeof(bytes_t))};
    ROWS_EACH (version, versions) {
        if (!only_promoted || row_number(version, "promoted"))
            labels.items[labels.count++] = row_bytes(version, "label");
        if (!only_promoted)
            labels.items[labels.count++] = row_bytes(version, "first_label");
    }
    return labels;
}

row_t catalog_add_version(db_t *db, int64_t reflex_id, int64_t source_id, bytes_t declared,
                          int64_t token_id, bool by_person)
{
    db_send(db, reflex_lock, value_number(reflex_id));
    row_t newest = db_query(db, version_list, value_number(reflex_id));
    ROWS_EACH (version, newest)
        if (row_number(version, "source_id") == source_id)
            return version;
    if (by_person && row_number(newest, "auto_generated"))
        ledger_credit(db, row_number(newest, "id"), token_id, "edit");
    labels_t used = labels_of(db, newest, false);
    CLEANUP(memory_free) char *label = version_next(declared, used.items, used.count);
    return db_query(db, version_insert, value_number(reflex_id), value_number(source_id),
                    value_string(label), value_number(token_id));
}

void catalog_roll_back(db_t *db, int64_t reflex_id, int64_t version_id)
{
    db_send(db, reflex_serve, value_number(reflex_id), value_number(version_id));
    db_send(db, version_roll_back, value_number(version_id));
    db_news(db)->catalog++;
}

const char *catalog_promoted_label(db_t *db, int64_t reflex_id, bytes_t label, bytes_t declared)
{
    row_t versions = db_query(db, version_list, value_number(reflex_id));
    labels_t promoted = labels_of(db, versions, true), used = labels_of(db, versions, false);
    CLEANUP(memory_free)
    char *next =
        version_promoted(label, declared, promoted.items, promoted.count, used.items, used.count);
    return db_format(db, "%s", next);
}
