/* Whether two outputs mean the same, and if not, where they first differ. */
#pragma once
#include "base/bytes.h"

/* Both are JSON from one encoder, so strings are compared as written. The order of keys does not
 * count, 3 equals 3.0, integers are compared in every digit, and other numbers in twelve.
 * Returns NULL, or words such as `output["total"] is 121.0, not 120.0`, which the caller frees. */
char *json_difference(bytes_t expected, bytes_t actual);
