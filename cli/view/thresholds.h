/* A bot's thresholds, as people and scripts see them. */
#pragma once
#include "cli/session.h"

/* In a workspace. */
#define THRESHOLDS_FILE "config/self_coding_thresholds.yaml"

/* Of a reply of thresholds.show or thresholds.set. */
void thresholds_print(wire_t *reply);

/* For any reply that tells of a bot's thresholds: notes what its user may wrongly expect. */
void thresholds_note_surprises(const session_t *session, wire_t *reply);
