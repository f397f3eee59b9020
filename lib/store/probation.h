/* The rows of `probation`, kept by rules/probation.h. A run that succeeds never comes here: the
 * ledger has recorded it anyway, and it is counted from there when a later run fails.
 *
 * The caller of each function must have locked the reflex. */
#pragma once
#include "rules/probation.h"
#include "store/db.h"

/* Ends the probation of the version that has served until now. If there was such a version, the
 * newly promoted one is put on probation. */
void probation_begin(db_t *db, int64_t reflex_id, int64_t version_id, bool has_earlier);
/* Ends the reflex's open probation, and returns whether it had one. */
bool probation_end(db_t *db, int64_t reflex_id, const char *why);

/* Counts the version's runs since the last call, and adds a flow if the suspects need a check. It
 * does nothing unless the version is on probation and no check is under way. */
void probation_advance(db_t *db, int64_t version_id);

/* Returns the suspects as a statement's parameter. */
value_t probation_suspects(db_t *db, const suspects_t *suspects);
