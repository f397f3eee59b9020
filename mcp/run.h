/* The steps by which a tool starts a run, waits for it, and gives it as its result: the output, the
 * files, or the cause of the failure. A run that waits for a person, or outlasts the call's wait,
 * is given as a note with its id, for the tool `run_result`. */
#pragma once
#include "mcp/call.h"

/* Submits one run and answers with it. `submission` is the open map of a run.submit that has
 * `programs` and `runs`, and this takes ownership of it. Cancelling the call cancels the run. */
int mcp_run_submit(mcp_call_t *self, packer_t *submission);
/* Answers with a run that exists already. Cancelling the call leaves the run alone. */
int mcp_run_await(mcp_call_t *self, int64_t run_id);

/* Cancels the run of the request with this JSON-RPC id in the call's session, whichever gateway has
 * that request, and ends the call. */
int mcp_run_cancel_in_session(mcp_call_t *self, bytes_t request_id);
/* Cancels the run that this call has started, and ends the call. */
int mcp_run_stop(mcp_call_t *self);
