/* A local fleet's worker inherits few variables. These are the ones that configure package
 * managers, from which the worker learns its indexes, proxies and certificates
 * (worker/grants/indexes.h). No cell ever gets them. */
#pragma once
#include <stdbool.h>

/* `assignment` is an entry of the environment, `NAME=VALUE`. */
bool installer_variable_is(const char *assignment);
