/* What the handlers of landing.* share with those of patch.*. */
#pragma once
#include "broker/call.h"

/* Adds the patch's `landing` and its `revert` to the reply. Each is nil if there is none. */
void landing_reply_both(call_t *call, int64_t patch_id);
