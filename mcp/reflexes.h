/* Offers each verified reflex that the caller may run as the tool `reflex_NAME`. The broker's
 * catalog says which those are, and has each one's docstring and schema. */
#pragma once
#include "mcp/call.h"

#define MCP_REFLEX_PREFIX "reflex_"

/* Returns the name of a reflex's tool, which the caller frees. A tool's name is short and plain
 * ASCII, so a reflex with any other name gets what is left of it, "--" and a hash. */
char *mcp_reflex_tool_name(bytes_t reflex);

/* Appends the definition of the tool for a row of reflex.catalog. */
void mcp_reflex_describe(wire_t *row, buffer_t *out);

/* The first step of a tools/call whose name begins with MCP_REFLEX_PREFIX. */
mcp_step_t mcp_reflex_call;
