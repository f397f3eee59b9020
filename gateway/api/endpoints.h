/* The gateway's routing table. Each operation in proto/operations.def that has a route is an
 * endpoint, whose arguments are passed on to a broker as they are. The gateway adds endpoints of
 * its own, whose steps are in the other files of this folder. headers.c looks up each request
 * here, on the server thread. */
#pragma once
#include "gateway/exchange.h"

/* Gives each endpoint in turn. `*place` starts at 0. Returns false after the last endpoint. */
bool endpoints_next(size_t *place, endpoint_t *ret_endpoint);

/* Sets the exchange's endpoint, and adds the parameters in the path to its `parameters`. */
int endpoints_find(const char *method, const char *path, exchange_t *exchange);
/* Decodes a percent-encoded name and value, and adds them to the exchange's `parameters`. */
int endpoints_add_parameter(exchange_t *exchange, bytes_t name, bytes_t value);

/* Returns whether the endpoint may be used without a token. */
static inline bool endpoint_is_open(const endpoint_t *self)
{
    return self->operation && self->operation->role == ROLE_NONE;
}

/* Returns the status of a success: 202 if the endpoint starts work, 201 if it creates something,
 * and otherwise 200. */
unsigned endpoint_status(const endpoint_t *self);

/* These are the first steps of the gateway's own endpoints. */
step_t sandbox_submit, verified_submit, batch_submit, run_result, run_file, ci_artifact, run_events,
    reflex_diff, tree_take_window, tree_finish, metrics_scrape, openapi_describe, page_serve,
    health_check, upload_take_window, upload_finish, download_begin, mcp_post, mcp_get;
/* This step answers with the broker's reply, written as JSON by the fields of its operation. */
step_t endpoints_give_reply;
