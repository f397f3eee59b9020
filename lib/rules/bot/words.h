/* Splits a command, such as a bot's `test_command`, into words as a POSIX shell would, but expands
 * nothing. It is pure, and thresholds.c calls it.
 *
 * No library fits: wordexp() would expand the broker's own variables and file names, and popt drops
 * empty words. */
#pragma once
#include <jansson.h>

#include "base/fault.h"

/* Returns an array of strings. Returns NULL for an unclosed quote, or for an operator such as `|`
 * that only a shell could carry out. */
json_t *words_split(const char *text, fault_t *fault);
