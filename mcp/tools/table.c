/* The table of the tools that mcp/tool.h describes. Clients list them in this order. */
#include "mcp/run.h"
#include "mcp/tool.h"
#include "proto/fields.h"

static int run_result(mcp_call_t *self)
{
    return mcp_run_await(self, wire_int(self->arguments.map, "id"));
}

/* clang-format off */
const mcp_tool_t mcp_tools[] = {
    {"run_result", OP_run_get,
     "Get the result of a run that had not ended when its tool answered, because it was slow or "
     "waited for a person. This waits a while for the run to end, and may be called again.",
     .takes = "wait_ms",
     .own_fields = FIELDS({"id", FIELD_NUMBER, INT64_MAX, REQUIRED, .about = "The run's id"}),
     .begin = run_result, .is_read_only = true},
    {"run_cancel", OP_run_cancel,
     "Stop runs that have not ended. The result lists those that this call stopped.",
     .own_fields = FIELDS({"ids", FIELD_LIST, CANCEL_RUNS_MAX, REQUIRED,
                           ITEM(FIELD_NUMBER, INT64_MAX), "The ids of the runs"})},
    {0},
};
/* clang-format on */
