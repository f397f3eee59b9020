/* Finds the files in which a clean merge may have put a change in the wrong place.
 * rules/landing/placement.h has the rule, and this module reads from git what that needs. */
#pragma once
#include "scheduler/landing/git/local.h"

/* `tree` is the result of merging `change`. This appends the path of each such file to `paths`, as
 * clean text that a NUL follows. */
int doubts_find(mirror_t *self, const char *change, const char *tree, buffer_t *paths,
                fault_t *fault);
