/* Passes a service from one worker to the next. The worker that it leaves stores its state, with
 * resident.save. Another takes the service over as it syncs, and then fetches the code and the
 * state, with resident.resume and resident.load. The broker never looks into the state. */
#pragma once
#include "broker/call.h"

/* Gives the worker of a resident.sync the waiting services that it has room for. This comes first
 * in the transaction, since it may take the lock of residents_take_turn(). */
void handover_claim(call_t *call);
