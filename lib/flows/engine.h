/* Finds a stored flow and has its type take a step. A scheduler calls engine_advance() for each
 * flow that flow_due.sql lists, and any number of schedulers and threads may do so at once. */
#pragma once
#include "flows/flow.h"

/* Locks a flow until the unit ends, waiting for the lock. Returns false if there is no such flow.
 */
bool engine_lock(db_t *db, int64_t id, flow_t *ret_flow);

/* Takes the flow's next step in a transaction of its own, unless another connection has the flow or
 * has just moved it on. If the step fails in a way that may pass, such as a lock that stays taken,
 * the flow is put off for a second. If it fails in any other way, the flow ends as not judged. */
int engine_advance(db_t *db, int64_t id, fault_t *fault);
