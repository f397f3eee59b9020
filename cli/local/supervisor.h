/* The supervisor is the process that `reflex up` leaves running. It starts a local fleet's
 * PostgreSQL, broker, scheduler, gateway and worker as its children, restarts any that dies, and
 * stops them all when it is signalled. Commands learn of it through its lock and its state file
 * (layout.h). */
#pragma once
#include "cli/local/layout.h"

/* The supervisor is started as `reflex --supervise DATA`, which only fleet_start() runs. */
#define SUPERVISOR_ARGUMENT "--supervise"

int supervisor_main(const settings_t *settings, const char *data);

/* The users that the fleet's processes run as. */
typedef struct {
    account_t daemons, worker;
} accounts_t;

/* Chooses those users, and makes the socket folders for them. */
int supervisor_prepare(const layout_t *layout, const settings_t *settings, accounts_t *ret_accounts,
                       fault_t *fault);
