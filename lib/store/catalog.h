/* Reflexes and their versions. */
#pragma once
#include "store/db.h"

/* The version `label` of `name`, or its newest: reflex_id, id, label, state and its source's hash.
 * Returns -ENOENT, with a suggestion if there is one. */
int catalog_find(db_t *db, bytes_t name, bytes_t label, row_t *ret_version, fault_t *fault);

/* The version of a reflex that has this source, made if it is new: label, state and
 * quarantine_reason. */
row_t catalog_add_version(db_t *db, int64_t reflex_id, int64_t source_id, bytes_t declared);
