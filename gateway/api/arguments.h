/* Gathers the arguments of a request from its path, its query and its JSON body, and has
 * proto/json/arguments.h convert them. This runs in the step pool, before an endpoint's `begin`
 * step. */
#pragma once
#include "gateway/exchange.h"
#include "proto/json/arguments.h"

/* Fills the exchange's `packed`, `arguments`, `wait_until_ms` and `secret`. Values that are too
 * long for a message go to `store` as chunks. */
int arguments_read(exchange_t *exchange, const chunk_store_t *store);
