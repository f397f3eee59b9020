/* The tools that ask for a promotion, and say what has come of it. */
#include "mcp/content.h"
#include "mcp/reflexes.h"
#include "mcp/tools/flow.h"
#include "mcp/tools/steps.h"
#include "mcp/tools/wording.h"

static bool is_in(wire_t *promotion, const char *state)
{
    return bytes_is(wire_bytes(promotion, "state"), state);
}

static bool has_doubts(wire_t *promotion)
{
    WIRE_EACH (stage, promotion, "stages")
        if (bytes_is(wire_bytes(stage, "verdict"), "waiting") &&
            !bytes_is(wire_bytes(stage, "name"), "approval"))
            return true;
    return false;
}

static void add_how_to_call(buffer_t *out, wire_t *promotion)
{
    class_t class = class_parse(wire_bytes(promotion, "classification"));
    CLEANUP(memory_free) char *tool = mcp_reflex_tool_name(wire_bytes(promotion, "reflex"));
    if (!bytes_equal(wire_bytes(promotion, "serving"), wire_bytes(promotion, "version")))
        buffer_format(out, "nothing. The tool now runs version %.*s, and not this one.",
                      WIRE_FORMAT(promotion, "serving"));
    else
        buffer_format(out, "call it as the tool `%s`.%s", tool,
                      class == CLASS_RESTRICTED   ? " Each call waits for a person's approval."
                      : class == CLASS_ADMIN_ONLY ? " Only an admin's token has that tool."
                                                  : "");
}

static void add_next_step(buffer_t *out, wire_t *promotion)
{
    int64_t id = wire_int(promotion, "id");
    bool needs_class = class_parse(wire_bytes(promotion, "classification")) == CLASS_AUTO_GENERATED;
    buffer_format(out, "\n\nNext: ");
    if (is_in(promotion, "running"))
        buffer_format(out, "promotion_result with {\"id\": %" PRId64 "} waits for the verdict.",
                      id);
    else if (is_in(promotion, "awaiting_approval"))
        buffer_format(
            out,
            "%sask a person to review it with `reflex approvals %" PRId64 "`, and to run "
            "`reflex approve %" PRId64 "%s`. No tool can approve it. Afterwards, "
            "promotion_result with {\"id\": %" PRId64 "} gives the decision. Until then, "
            "sending other code under this name makes the request void.",
            has_doubts(promotion)
                ? "mend what the stages above doubt, and call promotion_request again. Or "
                : "",
            id, id, needs_class ? " --class trusted" : "", id);
    else if (is_in(promotion, "promoted"))
        add_how_to_call(out, promotion);
    else if (is_in(promotion, "not_judged"))
        buffer_format(out, "the code is not at fault, so call promotion_request again.");
    else if (bytes_is(wire_bytes(promotion, "decision"), "denied"))
        buffer_format(out, "a person has denied it, so ask again only once their reason is met.");
    else
        buffer_format(out, "mend that, and call promotion_request again with the whole source.");
}

static int give_promotion(mcp_call_t *self)
{
    wire_t *promotion = mcp_reply(self);
    int64_t id = wire_int(promotion, "id");
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "Promotion %" PRId64 " of %.*s: %.*s.", id,
                  WIRE_FORMAT(promotion, "reflex"), WIRE_FORMAT(promotion, "state"));
    if (!is_in(promotion, "running") && !is_in(promotion, "promoted")) {
        wording_add_verdicts(&text, promotion, "stages");
        json_auto_t *warnings = json_array();
        WIRE_EACH (item, promotion, "warnings")
            json_array_append_new(warnings,
                                  json_stringn(wire_as_bytes(item).data, wire_as_bytes(item).size));
        wording_add_news(&text, "Warning", warnings);
    }
    add_next_step(&text, promotion);
    mcp_add_text(self, "%s", text.data);
    return mcp_flow_answer(self, "promotion", id, wire_bytes(promotion, "state"),
                           is_in(promotion, "failed") || is_in(promotion, "not_judged"));
}

static int await_requested(mcp_call_t *self)
{
    mcp_flow_add_warning(self);
    return mcp_flow_await(self, OP_promotion_get, wire_int(mcp_reply(self), "id"), give_promotion);
}

int tool_promotion_request(mcp_call_t *self)
{
    tool_name_environment(self, &self->arguments.packed);
    /* An operator's own promotion needs no approval, but an agent with that token is no person. */
    pack_bool(&self->arguments.packed, "ask_person", true);
    return mcp_ask(self, OP_promotion_request, &self->arguments.packed, await_requested);
}

int tool_promotion_result(mcp_call_t *self)
{
    return mcp_flow_await(self, OP_promotion_get, wire_int(self->arguments.map, "id"),
                          give_promotion);
}
