/* Turns the rows of a query into a reply, for the handlers. Each column becomes a field of the same
 * name. A column whose name begins with "_" is only for the handler, and is left out. */
#pragma once
#include "proto/wire.h"
#include "store/rows.h"

/* Adds one row's columns to the map that is open. */
void reply_columns(packer_t *out, row_t row);

/* Adds the rows as an array of maps. The array ends early when the message is full. */
void reply_rows(packer_t *out, const char *key, row_t first);
/* Adds at most `count_max` rows in the same way, and returns the first row that was left out. */
row_t reply_rows_up_to(packer_t *out, const char *key, row_t first, size_t count_max);
