/* Whether the fleet has room for what a client would add. */
#pragma once
#include "broker/call.h"

/* By the operation's flags. Sets `call->capacity`. */
int capacity_check(call_t *call);
/* The part of that which is the same for everyone. */
int capacity_check_disk(const settings_t *settings, fault_t *fault);
/* Whether accepted work must wait too, so that the rest of the disk's reserve is left for
 * cancelling it. */
bool capacity_is_exhausted(const settings_t *settings);
/* The refusal of `count` more jobs than that. */
int capacity_refuse(call_t *call, int64_t count);
