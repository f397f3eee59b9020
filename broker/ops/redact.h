/* Keeps what tells of a source out of the replies to those who may not read that source. */
#pragma once
#include "broker/call.h"

/* Clears these columns in each row whose source the caller may not read, and returns `first`. The
 * rows have the facts for rules/access.h as the columns `_was_promoted` and `_sent_it`. */
#define redact(call, first, ...) \
    redact_columns(call, first, (const char *const[]){__VA_ARGS__, NULL})
row_t redact_columns(const call_t *call, row_t first, const char *const *columns);
