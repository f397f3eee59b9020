/* The checks that a candidate of the landing queue must pass. facts.h introduces them. Pure. */
#pragma once
#include "rules/flow/check.h"

/* No check of this list waits for a person. The evidence of one that fails may have `tests` and
 * `paths`, which are the names that show the failure. */
extern const checklist_t landing_checklist;
