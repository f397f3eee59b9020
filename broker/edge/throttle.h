/* Holds each token to a rate of requests. It may spend a second's worth at once. No I/O and no
 * clock. */
#pragma once
#include "base/bytes.h"

typedef struct throttle throttle_t;

throttle_t *throttle_new(int64_t requests_per_s);
void throttle_destroy(throttle_t **self_p);

/* Counts a request and returns 0; or returns how many milliseconds it is too early. */
int64_t throttle_take(throttle_t *self, bytes_t token, int64_t now_us);
/* How many tokens it remembers. */
size_t throttle_size(const throttle_t *self);
