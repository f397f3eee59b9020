/* Compares a run's output with an expected one, such as an example's or a pinned run's, and says
 * where they first differ. It is pure. */
#pragma once
#include "base/bytes.h"

/* Both values must be JSON from the same encoder, because strings are compared as they are written.
 * The order of keys does not count, and 3 equals 3.0. Two integers must agree in every digit, and
 * other numbers in twelve significant digits.
 *
 * Returns NULL if the values are equal. Otherwise it returns a description such as `output["total"]
 * is 121.0, not 120.0`, which the caller frees. */
char *json_difference(bytes_t expected, bytes_t actual);
