/* A local fleet's private PostgreSQL. */
#pragma once
#include "cli/local/layout.h"

/* The folder of the programs that suit this fleet's cluster. The caller frees it. */
int postgres_find(const layout_t *layout, const settings_t *settings, char **ret_folder,
                  fault_t *fault);

/* Makes the cluster if there is none. The socket folders must exist. */
int postgres_create(const layout_t *layout, const settings_t *settings, account_t account,
                    fault_t *fault);

/* It stops when we die. */
int postgres_start(const layout_t *layout, const settings_t *settings, account_t account,
                   pid_t *ret_pid, fault_t *fault);
