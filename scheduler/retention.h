/* Removes old logs and runs, on a thread of its own: when it starts, and then every hour. */
#pragma once
#include "base/settings.h"

typedef struct retention retention_t;

/* Leaves NULL unless a setting asks for retention. */
int retention_start(const settings_t *settings, retention_t **ret_retention, fault_t *fault);
void retention_destroy(retention_t **self_p);
