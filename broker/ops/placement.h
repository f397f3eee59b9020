/* For the operations that take `labels`. */
#pragma once
#include "broker/call.h"

/* Gives them as needs, for as long as the unit; absent if there are none. Adds `unplaced` to the
 * reply: whether no worker that takes jobs has them. */
int placement_read(call_t *call, bytes_t *ret_needs);
