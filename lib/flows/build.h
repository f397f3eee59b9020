/* A build has the model write a reflex, in tries. In each try the model answers a question with a
 * draft, and a job runs the draft's tests. If they fail, the try gets a failed verdict, and the
 * next question tells the model why. All that a build leaves is a version in the sandbox, which is
 * marked as auto-generated.
 *
 * A build that revises a reflex (flows/revision_request.h) first runs the suite on the source that
 * it starts from. That shows whether the test of a failed run really fails. */
#pragma once
#include "flows/flow.h"

extern const flow_type_t build_flow;

#define BUILD_PURPOSE_BASELINE "baseline"

/* Stores a new build, with its audit entry. `tries` may be 0 for the usual number. */
flow_t build_add(db_t *db, int64_t token_id, int64_t reflex_id, bytes_t goal, int64_t tries);
