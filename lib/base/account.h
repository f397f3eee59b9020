/* Chooses the unprivileged user that a process becomes when it was started as root. The worker, the
 * gateway and a local fleet's PostgreSQL each get a different user. */
#pragma once
#include <sys/types.h>

#include "base/settings.h"

typedef struct {
    uid_t uid;
    gid_t gid;
} account_t;

/* These find the account for each program. A caller that is not root gets its own account. */
int account_for_worker(const settings_t *settings, account_t *ret_account, fault_t *fault);
int account_for_gateway(account_t *ret_account, fault_t *fault);
int account_for_database(account_t *ret_account, fault_t *fault);

/* Changes to `account` permanently, and drops all supplementary groups. It does nothing if the
 * caller is not root. */
int account_become(account_t account, fault_t *fault);
