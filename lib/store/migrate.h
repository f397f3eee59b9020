/* Brings the schema up to date. */
#pragma once
#include "store/db.h"

/* Applies each migration that is missing, in a transaction of its own. Safe when several processes
 * start at once. Migrations only add, so those of a later release are no obstacle. */
int migrate(db_t *db, fault_t *fault);

/* As migrate(), for a daemon: waits for the database to be reachable, or for a signal (-EINTR). */
int migrate_when_reachable(db_t *db, int signals_fd, fault_t *fault);
