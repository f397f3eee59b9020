/* Prints a bot's thresholds as text, and warns when they may not be what the user expects. */
#pragma once
#include "cli/session.h"

/* The path of the thresholds file in a workspace. */
#define THRESHOLDS_FILE "config/self_coding_thresholds.yaml"

/* Prints a reply of thresholds.show or thresholds.set. */
void thresholds_print(wire_t *reply);

/* Prints the warning in any reply that tells of a bot's thresholds. It also tells the user if the
 * workspace has a thresholds file and the fleet has loaded none. */
void thresholds_note_surprises(const session_t *session, wire_t *reply);
