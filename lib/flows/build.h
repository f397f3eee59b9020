/* A build has the model write a reflex, in tries. In each try the model answers a question with a
 * draft, and a job runs the draft's tests. If they fail, the try gets a failed verdict, and the
 * next question tells the model why. All that a build leaves is a version in the sandbox, which is
 * marked as auto-generated. */
#pragma once
#include "flows/flow.h"

extern const flow_type_t build_flow;
