/* Checks JSON text and finds where a value ends, without decoding it.
 *
 * Inputs and outputs travel as the text that was written. A decoder would round big integers and
 * refuse "\u0000" or a lone surrogate escape, all of which are JSON. */
#pragma once
#include "base/bytes.h"

/* No caller may allow more: the scanner recurses once a level. */
#define JSON_DEPTH_CEILING 900

typedef struct {
    bytes_t text;
    int depth_max;
    size_t offset;       /* how far the scan has come; after an error, where that is */
    const char *problem; /* after an error */
} json_scan_t;

/* Each skips white space first, and returns 0, -EINVAL, or -E2BIG for nesting past `depth_max`. */
int json_scan_value(json_scan_t *self, bytes_t *ret_value);
/* One value and nothing after it. */
int json_scan_whole(json_scan_t *self, bytes_t *ret_value);

/* Steps over `character` if it comes next. */
bool json_scan_take(json_scan_t *self, char character);
bool json_scan_at_end(json_scan_t *self);

/* Steps through an array or, with `ret_key`, an object, which is known to be well formed. */
bool json_scan_next(json_scan_t *self, bytes_t *ret_key, bytes_t *ret_value);
/* Of such an object, by a name that has no escape. Null is absent. */
bytes_t json_scan_member(bytes_t object, const char *name);
