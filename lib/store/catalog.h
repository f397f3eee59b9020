/* Reflexes and their versions. */
#pragma once
#include "base/vocabulary.h"
#include "store/db.h"

/* The version `label` of `name`, or its newest: a row of version_find.sql. Returns -ENOENT, with a
 * suggestion if there is one. */
int catalog_find(db_t *db, bytes_t name, bytes_t label, row_t *ret_version, fault_t *fault);

/* Returns -EPERM unless this token may read the source of `version`, a row of catalog_find(). */
int catalog_check_readable(db_t *db, row_t version, role_t role, int64_t token_id, fault_t *fault);

/* The version of a reflex that has this source, made if it is new: id, label, state and
 * quarantine_reason. A person's new content after an auto-generated version counts as an edit. */
row_t catalog_add_version(db_t *db, int64_t reflex_id, int64_t source_id, bytes_t declared,
                          int64_t token_id, bool by_person);

/* The label that this version takes if it is promoted now. The reflex must be locked. */
const char *catalog_promoted_label(db_t *db, int64_t reflex_id, bytes_t label, bytes_t declared);
