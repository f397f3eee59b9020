/* Limits each token to a rate of requests, with bursts of up to one second's worth. The broker's
 * loop asks before it hands a client's call to a thread. The module does no I/O and reads no clock.
 */
#pragma once
#include "base/bytes.h"

typedef struct throttle throttle_t;

throttle_t *throttle_new(int64_t requests_per_s);
void throttle_destroy(throttle_t **self_p);

/* Counts a request and returns 0, or returns how many milliseconds too early the request is. */
int64_t throttle_take(throttle_t *self, bytes_t token, int64_t now_us);
/* Returns how many tokens the throttle remembers. */
size_t throttle_size(const throttle_t *self);
