/* Turns the path, query and JSON body of a request into the MessagePack arguments of its
 * operation, as the operation's fields describe them. This runs in the step pool, before an
 * endpoint's `begin` step. */
#pragma once
#include "gateway/exchange.h"

#define ARGUMENTS_WAIT_S_MAX 3600

/* Returns the name that a field has in an HTTP request, or NULL if the gateway fills it in
 * itself. */
const char *arguments_name(const field_t *field);

/* Fills the exchange's `packed`, `arguments`, `wait_until_ms` and `secret`. Values that are too
 * long for a message go to `store` as chunks. Unlike a broker, this refuses a field that it does
 * not know, since people write these requests by hand. */
int arguments_read(exchange_t *exchange, const chunk_store_t *store);
