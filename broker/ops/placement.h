/* Reads the argument `labels`, which restricts a job to the workers that have those labels. The
 * handlers of the operations that queue jobs call it. */
#pragma once
#include "broker/call.h"

/* Gives the labels as a job's needs, which last as long as the unit and are absent if there are no
 * labels. It adds the field `unplaced` to the reply, which is true if no worker that takes jobs has
 * them all. */
int placement_read(call_t *call, bytes_t *ret_needs);
