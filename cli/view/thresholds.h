/* Prints a bot's thresholds as text, and warns when they may not be what the user expects. */
#pragma once
#include "cli/session.h"

/* The path of the thresholds file in a workspace. */
#define THRESHOLDS_FILE "config/self_coding_thresholds.yaml"

/* Prints a reply of thresholds.show or thresholds.set. */
void thresholds_print(wire_t *reply);

/* Prints the warning in any reply that tells of a bot's thresholds. It also tells the user if the
 * fleet has loaded no thresholds file, and the workspace's would change this bot's thresholds. */
void thresholds_note_surprises(session_t *session, const char *bot, wire_t *reply);
