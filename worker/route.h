/* Says where a worker's brokers are. The dispatcher, the slots and the residents' links each
 * connect by this route. */
#pragma once
#include "base/settings.h"
#include "proto/link.h"

/* The route is a local fleet's socket, or else the list in REFLEX_BROKER, which may be unset. */
static inline route_t worker_route(const settings_t *settings)
{
    bool is_local = settings->worker_endpoint;
    return (route_t){is_local ? "REFLEX_WORKER_ENDPOINT" : "REFLEX_BROKER",
                     is_local ? settings->worker_endpoint : settings->broker, CREDENTIAL_WORKER,
                     settings->worker_key};
}
