/* Checks JSON text and finds where a value ends, without decoding it.
 *
 * Inputs and outputs travel as the text that was written. A decoder would round big integers and
 * refuse "\u0000" or a lone surrogate escape, all of which are JSON. */
#pragma once
#include "base/bytes.h"

/* No caller may allow deeper nesting than this, because the scanner recurses once for each
 * level. */
#define JSON_DEPTH_CEILING 900

typedef struct {
    bytes_t text;
    int depth_max;
    size_t offset;       /* how far the scan has come, or where the error is */
    const char *problem; /* what is wrong, after an error */
} json_scan_t;

/* Skips white space, and scans one value. Returns 0, -EINVAL, or -E2BIG for nesting past
 * `depth_max`. `ret_value` may be NULL. */
int json_scan_value(json_scan_t *self, bytes_t *ret_value);
/* As json_scan_value(), but only white space may follow the value. */
int json_scan_whole(json_scan_t *self, bytes_t *ret_value);

/* Steps over `character` if it comes next. */
bool json_scan_take(json_scan_t *self, char character);
bool json_scan_at_end(json_scan_t *self);

/* Moves to the next item of an array or, if `ret_key` is given, the next member of an object. The
 * text must be well formed and begin with its bracket. The key keeps its quotes. Returns false at
 * the end. */
bool json_scan_next(json_scan_t *self, bytes_t *ret_key, bytes_t *ret_value);
/* Returns the value of a member of a well-formed object, or absent if the member is missing or
 * null. The key must be written without escapes. */
bytes_t json_scan_member(bytes_t object, const char *name);
