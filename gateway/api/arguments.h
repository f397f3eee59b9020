/* From a request's path, query and JSON body to its operation's arguments. */
#pragma once
#include "gateway/exchange.h"

#define ARGUMENTS_WAIT_S_MAX 3600

/* What a field is called in a request; NULL if a caller does not give it. */
const char *arguments_name(const field_t *field);

/* Fills `packed`, `arguments`, `wait_until_ms` and `secret`, and stores what is too long for a
 * message. Unlike a broker it refuses a name that it does not know, since people write these. */
int arguments_read(exchange_t *exchange, const chunk_store_t *store);
