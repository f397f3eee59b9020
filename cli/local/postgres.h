/* Finds PostgreSQL's programs, and makes and starts a local fleet's private cluster. A command
 * makes the cluster, and the supervisor starts the server. */
#pragma once
#include "cli/local/layout.h"

/* Gives the folder of the programs whose version suits this fleet's cluster. The caller frees
 * it. */
int postgres_find(const layout_t *layout, const settings_t *settings, char **ret_folder,
                  fault_t *fault);

/* Gives the path of the pg_dump for the private cluster, or for another server. The caller frees
 * it. */
int postgres_find_dump(const layout_t *layout, const settings_t *settings, bool is_private,
                       char **ret_program, fault_t *fault);

/* When root starts the fleet, its daemons run as another user, who may not be able to reach the
 * cluster. Returns the path at which the cluster is mounted for them, or NULL if we are not root.
 * The caller frees it. */
char *postgres_seen_at(const layout_t *layout);

/* Makes the cluster if there is none: empty, or from `dump`, a file of pg_dump, unless that is
 * NULL. The socket folders must exist. */
int postgres_create(const layout_t *layout, const settings_t *settings, account_t account,
                    const char *dump, fault_t *fault);

/* Starts the server as our child. The server stops when this process dies. */
int postgres_start(const layout_t *layout, const settings_t *settings, account_t account,
                   pid_t *ret_pid, fault_t *fault);
