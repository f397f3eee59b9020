/* Prints the checks of a patch and the stages of a promotion, which have the same form. */
#pragma once
#include <jansson.h>

#include "proto/wire.h"

/* Prints a check's verdict, name and detail, and its own first few of `findings`. */
void checks_print(wire_t *check, const json_t *findings);

/* Prints a line that names the patch's checks of evidence that passed, and one for those that were
 * skipped. So a patch that was well checked does not look like one that was not. */
void checks_print_tally(wire_t *patch);
