/* Removes from a reply the columns that reveal something of a source, such as its summary or its
 * hash, when the caller may not read that source. Handlers pass their rows through it. */
#pragma once
#include "broker/call.h"

/* Clears the named columns in each row whose source the caller may not read, and returns `first`.
 * The rows must have the columns `_was_promoted` and `_sent_it`, from which rules/access.h decides.
 */
#define redact(call, first, ...) \
    redact_columns(call, first, (const char *const[]){__VA_ARGS__, NULL})
row_t redact_columns(const call_t *call, row_t first, const char *const *columns);
