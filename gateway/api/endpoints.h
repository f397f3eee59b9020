/* The routes: one for each row of the table of operations, and the gateway's own. */
#pragma once
#include "gateway/exchange.h"

/* Gives each in turn, from a `place` of 0. False after the last. */
bool endpoints_next(size_t *place, endpoint_t *ret_endpoint);

/* Sets the exchange's endpoint, and adds the parameters in its path. */
int endpoints_find(const char *method, const char *path, exchange_t *exchange);
/* Both are percent-encoded. */
int endpoints_add_parameter(exchange_t *exchange, bytes_t name, bytes_t value);

/* Whether it needs no token. */
static inline bool endpoint_is_open(const endpoint_t *self)
{
    return self->operation && self->operation->role == ROLE_NONE;
}

/* 202 for what starts work, 201 for what makes a thing, and else 200. */
unsigned endpoint_status(const endpoint_t *self);

step_t sandbox_submit, run_result, run_file, run_events, reflex_diff, tree_take_window, tree_finish,
    metrics_scrape, openapi_describe, page_serve, health_check, upload_take_window, upload_finish,
    download_begin;
/* Answers with the reply that has come, as its row of the table of operations says. */
step_t endpoints_give_reply;
