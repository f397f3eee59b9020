/* A person's decision on a flow: an approval or a denial of one that waits, or an admin's override
 * of one that has failed. The decision, its audit entry and the flow's next step are one
 * transaction.
 *
 * A decision covers the verdicts that the person could see. If a check has not been asked yet, as
 * after an override, it is asked now, and may fail the flow or have it wait again. */
#pragma once
#include "flows/flow.h"

/* The flow must be locked, and of a type that has a checklist. */
int decision_take(flow_t *flow, const decision_request_t *request, fault_t *fault);
