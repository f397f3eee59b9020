/* Rewrites a promoted reflex's status tags and version, which gives the file that the promotion
 * leaves in reflexes/verified/. Python is never parsed outside a cell, so a prepare job works out
 * the edits, and the scheduler only applies them here. It is pure. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"

/* Appends `source` with the `edits` applied, and every other byte unchanged. Each edit is [start,
 * end, text], and the edits are in order. "{version}" in a text stands for `label`. An edit that
 * does not fit the source is skipped. */
void retag(buffer_t *out, bytes_t source, const json_t *edits, const char *label);
