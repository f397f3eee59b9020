/* The tools that every MCP client gets, besides one for each verified reflex. Each is a face of an
 * operation of proto/operations.def, whose fields give the tool its schema, its descriptions and
 * the checks of its arguments. tools/table.c lists them, and their steps are beside it.
 *
 * A tool has no rights of its own: the broker judges each operation by the caller's token. */
#pragma once
#include "mcp/call.h"

typedef struct {
    /* The name must not begin with "reflex_", which is for reflexes. */
    const char *name;
    op_t op;
    /* This tells a model when to use the tool. If it is NULL, the operation's summary does. */
    const char *description;
    /* The tool takes those of the operation's fields that `takes` names, with spaces between the
     * names, and then `own_fields`. Either may be NULL. A field of type FIELD_WAIT lets the caller
     * shorten the call's wait. */
    const char *takes;
    const field_t *own_fields;
    /* This step runs once the call's `arguments` have been read and checked. If it is NULL, they
     * are passed on to the operation, and its reply is the result. */
    mcp_step_t *begin;
    bool is_read_only;
} mcp_tool_t;

/* A tool with a null name ends the table. */
extern const mcp_tool_t mcp_tools[];

/* The first steps of tools/list and tools/call, for these tools and for the reflexes. */
mcp_step_t mcp_tools_list, mcp_tools_call;
