/* Starts and stops a folder's own fleet, from the process of a command. Starting makes the database
 * if there is none, launches the supervisor (supervisor.h), and waits for the worker to connect. */
#pragma once
#include "cli/local/layout.h"
#include "proto/client.h"

/* Starts the fleet if it is down, with the settings in our environment, and returns once the fleet
 * can run a job. `backup` is a file to restore first, or NULL. */
int fleet_start(const layout_t *layout, const settings_t *settings, const char *backup,
                fault_t *fault);
/* Stops the fleet, and returns once all its processes have ended. */
int fleet_stop(const layout_t *layout, fault_t *fault);

/* fleet_ask_status() makes one fleet.status request, over a connection of its own. */
#define FLEET_STATUS_PATIENCE_MS 3000
int fleet_ask_status(route_t route, int64_t patience_ms, message_t **ret_reply, fault_t *fault);
/* Returns the route to the local fleet's socket, which needs no token. */
route_t fleet_local_route(const layout_t *layout);
