/* The catalog of reflexes and their versions. The broker's handlers look versions up here,
 * admission adds a version for each new source, and a promotion asks for its label. */
#pragma once
#include "base/vocabulary.h"
#include "store/db.h"

/* Finds the version `label` of the reflex `name`, or its newest version if `label` is absent, as a
 * row of version_find.sql. Returns -ENOENT if there is none, and the message may then suggest a
 * name. */
int catalog_find(db_t *db, bytes_t name, bytes_t label, row_t *ret_version, fault_t *fault);

/* Returns -EPERM unless this token may read the source of `version`, a row of catalog_find(). */
int catalog_check_readable(db_t *db, row_t version, role_t role, int64_t token_id, fault_t *fault);

/* Returns the reflex's version that has this source, and makes it if it is new. The row has `id`,
 * `label`, `state` and `quarantine_reason`. When a person sends new content after an auto-generated
 * version, the reflex gains trust for an edit. */
row_t catalog_add_version(db_t *db, int64_t reflex_id, int64_t source_id, bytes_t declared,
                          int64_t token_id, bool by_person);

/* Has a verified version serve, and marks those that were promoted after it as rolled back. The
 * caller must have locked the reflex. */
void catalog_roll_back(db_t *db, int64_t reflex_id, int64_t version_id);

/* Returns the label that this version takes if it is promoted now. The caller must have locked the
 * reflex. */
const char *catalog_promoted_label(db_t *db, int64_t reflex_id, bytes_t label, bytes_t declared);
