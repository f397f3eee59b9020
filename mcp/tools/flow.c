#include "mcp/tools/flow.h"

#include "mcp/content.h"
#include "proto/json/write.h"

/* The call's `kept` has the flow's id, as text. */
static int lose_sight(mcp_call_t *self)
{
    if (self->fault.code != -ENOTCONN)
        return fault_code(&self->fault);
    return fault_wrap(&self->fault, "the work goes on, so ask later for the result with the id %s",
                      self->kept.data);
}

int mcp_flow_await(mcp_call_t *self, op_t op, int64_t id, mcp_step_t *next)
{
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_int(&arguments, "id", id);
    buffer_set(&self->kept, bytes_of(digits_of(id).text));
    mcp_await(self, op, &arguments, next);
    self->request->waits_if_busy = true;
    self->on_fault = self->on_stop = lose_sight;
    return 0;
}

void mcp_flow_add_warning(mcp_call_t *self)
{
    if (wire_get(mcp_reply(self), "warning"))
        mcp_add_text(self, "Warning: %.*s", WIRE_FORMAT(mcp_reply(self), "warning"));
}

int mcp_flow_answer(mcp_call_t *self, const char *noun, int64_t id, bytes_t state, bool is_error)
{
    CLEANUP(buffer_free) buffer_t meta = {0};
    buffer_format(&meta, "{\"reflex/%s\":{\"id\":%" PRId64, noun, id);
    json_add_text(&meta, "state", state);
    buffer_format(&meta, "}}");
    return mcp_answer(self, (mcp_result_t){is_error, .meta = buffer_bytes(&meta)});
}
