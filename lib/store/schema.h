/* The rule that a daemon works only on the schema of its own release. A migration may move rows and
 * drop tables, so an older daemon's statements could fail or store wrong things afterwards. Three
 * parts keep the rule, and none of them adds work to a request:
 *
 *     db_connection.c  Each connection takes the schema lock, shared, when it opens, and then
 *                      checks that it knows every applied migration. It keeps the lock.
 *     migrate.c        A migration takes the lock exclusively. So it starts only when every
 *                      connection of the older daemons has closed, and no new one can open.
 *     schema_guard.c   A thread in each daemon sees that a migration waits for the lock, or
 *                      has been applied, and stops its daemon.
 */
#pragma once
#include "base/process.h"
#include "store/rows.h"

/* The key of the advisory lock. Its bytes spell "schema", and every release must use the same. */
#define SCHEMA_LOCK value_number(0x736368656d61)

/* Returns FAULT_OUTDATED if any of the `applied` migrations, which are rows with a `name`, is
 * unknown to this release. */
int schema_check(row_t applied, fault_t *fault);
/* Returns FAULT_OUTDATED, with a message which says that a newer release has begun to migrate. */
int schema_refuse_migrating(fault_t *fault);
