/* A check of a version on probation: a flow that tries the inputs of its failed runs on the version
 * before it. store/probation.h adds the flow in the transaction that records the third failure, and
 * rules/probation.h decides. The step that has the earlier version serve again also writes the
 * audit entry and the notification, so all that happens once. */
#pragma once
#include "flows/flow.h"

extern const flow_type_t probation_flow;
