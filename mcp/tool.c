#include "mcp/tool.h"

#include "mcp/content.h"
#include "mcp/reflexes.h"
#include "proto/json/arguments.h"
#include "proto/json/schema.h"
#include "proto/json/write.h"

#define PAGE_REFLEXES 100
/* A cursor is this and the name of the last reflex so far. */
#define CURSOR_FRONT "after:"

typedef struct {
    field_t fields[GIVEN_FIELDS_MAX + 1];
} tool_fields_t;

static tool_fields_t fields_of(const mcp_tool_t *tool)
{
    tool_fields_t all = {0};
    size_t count = 0;
    for (bytes_t rest = bytes_of(tool->takes), name; bytes_split(&rest, ' ', &name);) {
        const field_t *field = field_named(operations[tool->op].fields, name);
        assert(field && count < GIVEN_FIELDS_MAX);
        all.fields[count++] = *field;
    }
    for (const field_t *field = tool->own_fields; field && field->name; field++) {
        assert(count < GIVEN_FIELDS_MAX);
        all.fields[count++] = *field;
    }
    return all;
}

static void describe(const mcp_tool_t *tool, buffer_t *out)
{
    tool_fields_t all = fields_of(tool);
    json_auto_t *definition =
        json_pack("{s:s, s:s, s:o, s:{s:b}}", "name", tool->name, "description",
                  tool->description ? tool->description : operations[tool->op].summary,
                  "inputSchema", schema_of_record(all.fields, SCHEMA_OF_TOOL, ""), "annotations",
                  "readOnlyHint", tool->is_read_only);
    CLEANUP(memory_free) char *text = json_dumps(definition, JSON_COMPACT);
    buffer_add(out, bytes_of(text));
}

static int give_page(mcp_call_t *self)
{
    buffer_t *out = &self->out;
    bytes_t last = BYTES_NONE;
    mcp_begin_result(self);
    json_add_key(out, "tools");
    buffer_format(out, "[");
    bool is_first_page = !mcp_member(self->message.params, "cursor").data;
    for (const mcp_tool_t *tool = mcp_tools; is_first_page && tool->name; tool++) {
        json_add_separator(out);
        describe(tool, out);
    }
    WIRE_EACH (row, mcp_reply(self), "reflexes") {
        json_add_separator(out);
        mcp_reflex_describe(row, out);
        last = wire_bytes(row, "name");
    }
    buffer_format(out, "]");
    if (wire_bool(mcp_reply(self), "more")) {
        CLEANUP(memory_free) char *cursor = string_format(CURSOR_FRONT "%.*s", BYTES_FORMAT(last));
        json_add_text(out, "nextCursor", bytes_of(cursor));
    }
    /* The list depends on the token, and a quarantine may change it at any moment. */
    if (self->message.is_modern)
        buffer_format(out, ",\"ttlMs\":0,\"cacheScope\":\"private\"");
    return mcp_end_result(self, BYTES_NONE);
}

int mcp_tools_list(mcp_call_t *self)
{
    bytes_t given = mcp_member(self->message.params, "cursor");
    CLEANUP(memory_free) char *cursor = mcp_decode_string(given);
    bytes_t after = bytes_slice(bytes_of(cursor), strlen(CURSOR_FRONT), SIZE_MAX);
    if (given.data && (!cursor || strncmp(cursor, CURSOR_FRONT, strlen(CURSOR_FRONT)) != 0 ||
                       name_check(after, "reflex", &self->fault) < 0)) {
        fault_write(&self->fault, -EINVAL, "`cursor` must be the `nextCursor` of an earlier page");
        return mcp_refuse(self, MCP_INVALID_PARAMS);
    }
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_text(&arguments, "after", cursor ? after : BYTES_NONE);
    pack_int(&arguments, "limit", PAGE_REFLEXES);
    return mcp_ask(self, OP_reflex_catalog, &arguments, give_page);
}

static int read_arguments(mcp_call_t *self, const mcp_tool_t *tool)
{
    tool_fields_t all = fields_of(tool);
    given_fields_t given = {all.fields};
    fault_t *fault = &self->fault;
    int64_t wait_ms;
    CLEANUP(memory_free)
    char *box = mcp_decode_string(mcp_member(self->message.arguments, "sandbox_id"));
    mcp_choose_chunks(self, tool->op, bytes_of(box));
    pack_map(&self->arguments.packed, NULL);
    if (given_put_members(&given, self->message.arguments, fault) < 0 ||
        given_read_wait(&given, &wait_ms, fault) < 0 ||
        given_pack(&given, client_chunks(self->client), &self->arguments.packed, fault) < 0)
        return fault_code(fault);
    if (wait_ms >= 0)
        self->wait_until_ms = MIN(self->wait_until_ms, clock_ms() + wait_ms);
    self->arguments.map = &self->arguments.unpacked.data;
    return arguments_check(all.fields, &self->arguments.packed, &self->arguments.encoded,
                           &self->arguments.unpacked, fault);
}

static int pass_on(mcp_call_t *self)
{
    bool can_wait = field_of_type(operations[self->op].fields, FIELD_WAIT);
    return (can_wait ? mcp_await : mcp_ask)(self, self->op, &self->arguments.packed,
                                            mcp_give_reply);
}

int mcp_tools_call(mcp_call_t *self)
{
    const char *name = self->message.name;
    if (strncmp(name, MCP_REFLEX_PREFIX, strlen(MCP_REFLEX_PREFIX)) == 0)
        return mcp_reflex_call(self);
    const mcp_tool_t *tool = mcp_tools;
    while (tool->name && !string_is(tool->name, name))
        tool++;
    if (!tool->name)
        return mcp_refuse_unknown_tool(self);
    self->op = tool->op;
    if (read_arguments(self, tool) < 0)
        return fault_code(&self->fault);
    return (tool->begin ? tool->begin : pass_on)(self);
}
