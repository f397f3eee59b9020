/* The file that a promotion leaves in reflexes/verified/. Pure. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"

/* Appends `source` with the `edits` of a prepare job made, and every other byte as it was. Each is
 * [start, end, text], in order, where "{version}" in the text stands for `label`. An edit that does
 * not fit the source is passed over. */
void retag(buffer_t *out, bytes_t source, const json_t *edits, const char *label);
