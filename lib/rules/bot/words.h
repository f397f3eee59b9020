/* Splits a command as a POSIX shell would, and expands nothing. Pure.
 *
 * wordexp() would fill in the broker's own variables and files, and popt drops empty words. */
#pragma once
#include <jansson.h>

#include "base/fault.h"

/* An array of strings; or NULL, for an open quote or an operator that only a shell could obey. */
json_t *words_split(const char *text, fault_t *fault);
