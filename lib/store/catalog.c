#include "store/catalog.h"

#include "base/text.h"
#include "rules/version.h"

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

row_t catalog_add_version(db_t *db, int64_t reflex_id, int64_t source_id, bytes_t declared)
{
    db_query(db, reflex_lock, value_number(reflex_id));
    row_t versions = db_query(db, version_list, value_number(reflex_id));
    bytes_t *labels = db_alloc(db, rows_count(versions), sizeof(*labels));
    ROWS_EACH (version, versions) {
        if (row_number(version, "source_id") == source_id)
            return version;
        labels[version.index] = row_bytes(version, "label");
    }
    CLEANUP(memory_free) char *label = version_next(declared, labels, rows_count(versions));
    return db_query(db, version_insert, value_number(reflex_id), value_number(source_id),
                    value_string(label));
}
