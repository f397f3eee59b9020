/* The user that a process becomes when it was started as root. */
#pragma once
#include <sys/types.h>

#include "base/settings.h"

typedef struct {
    uid_t uid;
    gid_t gid;
} account_t;

/* For an ordinary user all are the caller's own account. */
int account_for_worker(const settings_t *settings, account_t *ret_account, fault_t *fault);
int account_for_gateway(account_t *ret_account, fault_t *fault);
int account_for_database(account_t *ret_account, fault_t *fault);

/* For good, with no supplementary groups. Does nothing for an ordinary user. */
int account_become(account_t account, fault_t *fault);
