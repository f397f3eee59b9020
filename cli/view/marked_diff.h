/* Prints a diff for its approver, with the evidence beside it. The margin marks each line that no
 * test ran and each that a mutant survived in, and every finding comes under its line. */
#pragma once
#include <jansson.h>

#include "proto/wire.h"

/* `hunks` says where the patch's hunks lie, since their own headers may be wrong. */
void marked_diff_print_patch(bytes_t diff, wire_t *patch, const json_t *hunks);
void marked_diff_print_promotion(bytes_t diff, wire_t *promotion);
