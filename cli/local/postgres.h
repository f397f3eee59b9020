/* A local fleet's private PostgreSQL. */
#pragma once
#include "cli/local/layout.h"

/* The folder of the programs that suit this fleet's cluster. The caller frees it. */
int postgres_find(const layout_t *layout, const settings_t *settings, char **ret_folder,
                  fault_t *fault);

/* Where a process that root starts as another user is shown the cluster, which it may not be able
 * to reach; or NULL. The caller frees it. */
char *postgres_seen_at(const layout_t *layout);

/* Makes the cluster if there is none. The socket folders must exist. */
int postgres_create(const layout_t *layout, const settings_t *settings, account_t account,
                    fault_t *fault);

/* Fills a new cluster from a pg_dump in the custom format. If that fails, the cluster is removed.
 */
int postgres_restore(const layout_t *layout, const settings_t *settings, account_t account,
                     const char *dump, fault_t *fault);

/* It stops when we die. */
int postgres_start(const layout_t *layout, const settings_t *settings, account_t account,
                   pid_t *ret_pid, fault_t *fault);
