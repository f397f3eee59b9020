/* Finds out who sent a call, and whether the sender may use its operation. serve.c asks this for
 * every request, on the thread that serves it, so a revoked token stops working at once. */
#pragma once
#include "broker/call.h"

/* Fills in the call's `token_id`, `role`, `by_session` and `by_ticket`, or a worker's `key_id`.
 * Returns -EACCES for a token or key that is not in force, -EPERM for a token that may not do this,
 * and -EINVAL for a worker that offers a label which its key lacks. */
int authorise_call(call_t *call);
