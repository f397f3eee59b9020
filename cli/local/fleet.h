/* Starting and stopping a folder's own fleet. */
#pragma once
#include "cli/local/layout.h"
#include "proto/client.h"

/* Returns once it can run a job, whether it was down or not. If it was, its processes get the
 * settings that are in our environment. `backup` is a file to restore first, or NULL. */
int fleet_start(const layout_t *layout, const settings_t *settings, const char *backup,
                fault_t *fault);
/* Returns once all its processes have ended. */
int fleet_stop(const layout_t *layout, fault_t *fault);

/* One fleet.status, over a connection of its own. */
#define FLEET_STATUS_PATIENCE_MS 3000
int fleet_ask_status(route_t route, int64_t patience_ms, message_t **ret_reply, fault_t *fault);
route_t fleet_local_route(const layout_t *layout);
