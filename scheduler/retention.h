/* Removes the logs and runs that are older than the settings allow. It has a thread and a database
 * connection of its own in the scheduler, and works when it starts and then every hour. */
#pragma once
#include "base/settings.h"

typedef struct retention retention_t;

/* Leaves `*ret_retention` alone, and starts no thread, unless a setting asks for retention. */
int retention_start(const settings_t *settings, retention_t **ret_retention, fault_t *fault);
void retention_destroy(retention_t **self_p);
