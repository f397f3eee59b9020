/* Makes the patch that --head stands for, which is what a merge of that revision would change in
 * the base. It serves the `diff` mode of reflex-pack. */
#pragma once
#include "pack/place.h"

/* Appends the patch. `place` must have been opened at `base`, and the patch's paths start at its
 * folder. */
int branch_diff(const place_t *place, const char *base, const char *head, buffer_t *out,
                fault_t *fault);
