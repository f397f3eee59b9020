/* The process behind `reflex up`: keeps a local fleet's processes running until it is signalled. */
#pragma once
#include "cli/local/layout.h"

/* `reflex --supervise DATA`, which only fleet_start() runs. */
#define SUPERVISOR_ARGUMENT "--supervise"

int supervisor_main(const settings_t *settings, const char *data);

/* Whom the fleet's processes run as, with its socket folders made for them. */
typedef struct {
    account_t daemons, worker;
} accounts_t;

int supervisor_prepare(const layout_t *layout, const settings_t *settings, accounts_t *ret_accounts,
                       fault_t *fault);
