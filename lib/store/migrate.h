/* Brings the database up to this release's schema, with the files of sql/migrations/.
 * schema_guard.c calls this on the main thread as a broker or a scheduler starts. */
#pragma once
#include "store/db.h"

/* Applies each missing migration, in a transaction of its own. Daemons that start together take
 * turns. `db` comes from db_new_for_schema(). This waits for the database to be reachable, and
 * returns -EINTR if a signal comes first, or FAULT_OUTDATED if the schema is a newer release's. */
int migrate_when_reachable(db_t *db, int signals_fd, fault_t *fault);
