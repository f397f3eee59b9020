/* What the tools for promotions and patches share. Both are flows, which may outlast a call or wait
 * for a person, so each result has the id with which to ask again. */
#pragma once
#include "mcp/call.h"

/* Asks `op` about the flow with this id, waits as long as the call may, and has `next` run. If the
 * fleet stops answering meanwhile, the error still has the id. */
int mcp_flow_await(mcp_call_t *self, op_t op, int64_t id, mcp_step_t *next);
/* Adds the warning of a reply that has started a flow, if there is one. */
void mcp_flow_add_warning(mcp_call_t *self);

/* Answers with the content so far. `_meta` gets the flow's id and state as "reflex/NOUN". */
int mcp_flow_answer(mcp_call_t *self, const char *noun, int64_t id, bytes_t state, bool is_error);
