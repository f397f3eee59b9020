/* What the check `task` says of a patch that may not have done anything. These remarks are in its
 * detail and in the patch's warnings, and never stop the patch. Pure. */
#pragma once
#include "rules/patch/facts.h"

/* Returns a new array of sentences. */
json_t *task_remarks(const facts_t *facts);
