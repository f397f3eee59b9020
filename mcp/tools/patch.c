/* The tools that list the projects, submit a patch to one, and say what has come of the patch and
 * of its landing. */
#include "base/json_bytes.h"
#include "base/text.h"
#include "mcp/content.h"
#include "mcp/tools/flow.h"
#include "mcp/tools/steps.h"
#include "mcp/tools/wording.h"

#define LISTED_MAX 20

static int give_projects(mcp_call_t *self)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    WIRE_EACH (queue, mcp_reply(self), "queues") {
        buffer_join(&text, "\n", wire_bytes(queue, "project"));
        if (wire_get(queue, "tip"))
            buffer_format(&text, ": the branch %.*s was last seen at %.*s",
                          WIRE_FORMAT(queue, "branch"), WIRE_FORMAT(queue, "tip"));
        if (wire_get(queue, "trouble"))
            buffer_format(&text, " (%.*s)", WIRE_FORMAT(queue, "trouble"));
    }
    mcp_add_text(self, "%s",
                 text.data ? text.data
                           : "No project takes this token's patches. An operator can allow that "
                             "with `reflex project set NAME bots=BOT`.");
    return mcp_answer(self, (mcp_result_t){0});
}

int tool_project_list(mcp_call_t *self)
{
    return mcp_ask(self, OP_landing_queue, NULL, give_projects);
}

static void add_list(buffer_t *out, const char *title, wire_t *map, const char *key)
{
    for (size_t i = 0; i < MIN(wire_count(map, key), LISTED_MAX); i++)
        buffer_format(out, "%s%.*s", i == 0 ? title : ", ",
                      BYTES_FORMAT(wire_as_bytes(wire_item(map, key, i))));
}

static int give_landing(mcp_call_t *self)
{
    wire_t *landing = mcp_reply(self);
    int64_t id = wire_int(landing, "id");
    bytes_t state = wire_bytes(landing, "state");
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "Its landing on %.*s: %.*s", WIRE_FORMAT(landing, "project"),
                  BYTES_FORMAT(state));
    if (bytes_is(state, "landed"))
        buffer_format(&text, ", as commit %.*s", WIRE_FORMAT(landing, "commit"));
    buffer_format(&text, ".");
    bytes_t why = wire_bytes(landing, wire_get(landing, "reason") ? "reason" : "held_by");
    if (why.data)
        buffer_join(&text, " ", why);
    add_list(&text, "\nFailing tests: ", landing, "tests");
    add_list(&text, "\nFiles in conflict: ", landing, "paths");
    if (bytes_is(state, "failed"))
        buffer_format(&text, "\n\nNext: make the change again on the branch's tip, and call "
                             "patch_submit with that diff.");
    else if (bytes_is(wire_bytes(landing, "waits_for"), "approval"))
        buffer_format(&text, "\n\nNext: ask a person to look at `reflex approvals`.");
    else if (!wire_get(landing, "finished_at"))
        buffer_format(&text, "\n\nNext: patch_result with {\"id\": %" PRId64 "} waits for it.", id);
    mcp_add_text(self, "%s", text.data);
    return mcp_flow_answer(self, "patch", id, state,
                           bytes_is(state, "failed") || bytes_is(state, "cancelled"));
}

static bool has_verdict(wire_t *patch, const char *verdict)
{
    return bytes_is(wire_bytes(patch, "verdict"), verdict);
}

static void add_evidence(buffer_t *out, wire_t *patch)
{
    bytes_t text = wire_bytes(patch, "summary");
    json_auto_t *summary = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    wording_add_verdicts(out, patch, "checks");
    if (!has_verdict(patch, "accepted")) {
        wording_add_news(out, "Reason", json_object_get(summary, "reasons"));
        bytes_t hunk = bytes_of_member(summary, "hunk");
        if (hunk.size > 0)
            buffer_format(out, "\n\nThis hunk does not apply:\n%.*s",
                          BYTES_FORMAT(text_trim(hunk)));
        wording_add_failed_tests(out, json_object_get(summary, "details"));
    }
    wording_add_news(out, "Warning", json_object_get(summary, "warnings"));
}

static void add_next_step(buffer_t *out, wire_t *patch)
{
    int64_t id = wire_int(patch, "id");
    if (!wire_get(patch, "verdict"))
        buffer_format(
            out, "\n\nNext: patch_result with {\"id\": %" PRId64 "} waits for the verdict.", id);
    else if (has_verdict(patch, "awaiting_approval"))
        buffer_format(out,
                      "\n\nNext: mend what the checks above doubt, and call patch_submit again. Or "
                      "ask a person to review it with `reflex approvals %" PRId64 "`, and to run "
                      "`reflex approve %" PRId64 "`. No tool can approve it. Afterwards, "
                      "patch_result with {\"id\": %" PRId64 "} gives the decision.",
                      id, id, id);
    else if (bytes_is(wire_bytes(patch, "decision"), "denied"))
        buffer_format(out, "\n\nNext: a person has denied it, so submit it again only once their "
                           "reason is met.");
    else if (!has_verdict(patch, "accepted"))
        buffer_format(out,
                      "\n\nNext: mend that, and call patch_submit again with the whole change, "
                      "as a diff from the branch's tip.");
    else if (!wire_get(patch, "landing"))
        buffer_format(out,
                      "\n\nNext: it is not on the branch yet. An operator lands it with "
                      "`reflex land %" PRId64 "`.",
                      id);
}

static int give_patch(mcp_call_t *self)
{
    wire_t *patch = mcp_reply(self);
    int64_t id = wire_int(patch, "id");
    bytes_t state = wire_get(patch, "verdict") ? wire_bytes(patch, "verdict") : bytes_of("running");
    CLEANUP(buffer_free) buffer_t text = {0};
    buffer_format(&text, "Patch %" PRId64 ": %.*s.", id, BYTES_FORMAT(state));
    if (wire_get(patch, "base_commit"))
        buffer_format(&text, " Its base is commit %.*s.", WIRE_FORMAT(patch, "base_commit"));
    if (wire_get(patch, "held_by"))
        buffer_format(&text, " It is held up: %.*s", WIRE_FORMAT(patch, "held_by"));
    if (wire_get(patch, "verdict"))
        add_evidence(&text, patch);
    if (wire_get(patch, "decided_by"))
        buffer_format(&text, "\n\nIt was %.*s by %.*s. %.*s", WIRE_FORMAT(patch, "decision"),
                      WIRE_FORMAT(patch, "decided_by"), WIRE_FORMAT(patch, "reason"));
    add_next_step(&text, patch);
    mcp_add_text(self, "%s", text.data);
    if (has_verdict(patch, "accepted") && wire_get(patch, "landing"))
        return mcp_flow_await(self, OP_landing_get, id, give_landing);
    return mcp_flow_answer(self, "patch", id, state,
                           has_verdict(patch, "rejected") || has_verdict(patch, "invalid"));
}

static int await_submitted(mcp_call_t *self)
{
    mcp_flow_add_warning(self);
    return mcp_flow_await(self, OP_patch_get, wire_int(mcp_reply(self), "id"), give_patch);
}

/* The bot is always the caller, so that no agent can choose the thresholds that judge it. */
static int submit_as_caller(mcp_call_t *self)
{
    pack_value(&self->arguments.packed, "bot", wire_get(mcp_reply(self), "name"));
    return mcp_ask(self, OP_patch_submit, &self->arguments.packed, await_submitted);
}

int tool_patch_submit(mcp_call_t *self)
{
    return mcp_ask(self, OP_session_show, NULL, submit_as_caller);
}

int tool_patch_result(mcp_call_t *self)
{
    return mcp_flow_await(self, OP_patch_get, wire_int(self->arguments.map, "id"), give_patch);
}
