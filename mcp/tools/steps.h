/* The first steps of the tools in table.c with which an agent writes code and has it judged.
 *
 * A model must mend its code from these tools' results. So a result is a short text with the cause,
 * the witness and the next step. Programs find the id and the state in the result's `_meta`. */
#pragma once
#include "mcp/call.h"

mcp_step_t tool_sandbox_submit, tool_source_read;
mcp_step_t tool_promotion_request, tool_promotion_result;
mcp_step_t tool_project_list, tool_patch_submit, tool_patch_result;
mcp_step_t tool_box_create, tool_box_code, tool_box_run, tool_box_read;

/* Adds to an open map the name under which the call's `env_files` are stored, if it has any. */
void tool_name_environment(const mcp_call_t *self, packer_t *out);
