/* Stops a broker or a scheduler when a newer release takes over its database; see store/schema.h.
 * The guard has a thread and a connection of its own, and looks once a second. It stops the daemon
 * by sending it SIGTERM, so the daemon closes down as it always does. */
#pragma once
#include "base/settings.h"

typedef struct schema_guard schema_guard_t;

/* Migrates the database, as migrate_when_reachable() does, and starts the thread. Call this before
 * any other use of the database. `signals_fd` comes from process_signals_open(). */
int schema_guard_start(const settings_t *settings, int signals_fd, schema_guard_t **ret_guard,
                       fault_t *fault);
void schema_guard_destroy(schema_guard_t **self_p);

/* Returns why the daemon is ending: the guard's fault if the guard has stopped it, and `otherwise`
 * if not. Both `self` and `otherwise` may be NULL. */
const fault_t *schema_guard_fault(schema_guard_t *self, const fault_t *otherwise);
