#include "mcp/call.h"

#include "proto/json/write.h"

void mcp_call_free(mcp_call_t *self)
{
    mcp_message_free(&self->message);
    packer_free(&self->arguments.packed);
    msgpack_unpacked_destroy(&self->arguments.unpacked);
    buffer_t *buffers[] = {&self->arguments.encoded, &self->box, &self->kept, &self->content,
                           &self->out};
    for (size_t i = 0; i < ARRAY_LEN(buffers); i++)
        buffer_free(buffers[i]);
}

void mcp_choose_chunks(mcp_call_t *self, op_t op, bytes_t box)
{
    buffer_set(&self->box, operation_calls_resident(&operations[op]) ? box : BYTES_NONE);
    client_set_resident(self->client, "sandbox_id", buffer_bytes(&self->box));
}

static void choose_chunks_of_request(mcp_call_t *self)
{
    broker_request_t *request = self->request;
    CLEANUP(packer_free) packer_t closed = {0};
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};
    if (operation_calls_resident(&operations[request->op])) {
        closed = packer_copy(&request->arguments);
        pack_end(&closed);
        wire_decode(packer_bytes(&closed), &unpacked, NULL, &(fault_t){0});
    }
    mcp_choose_chunks(self, request->op, wire_bytes(&unpacked.data, "sandbox_id"));
}

int mcp_ask(mcp_call_t *self, op_t op, packer_t *arguments, mcp_step_t *next)
{
    broker_request_t *request = self->request;
    broker_request_free(request);
    *request = (broker_request_t){op, self->token, .id = message_id_new(),
                                  .patience_ms = REQUEST_PATIENCE_MS, .is_checked_often = true};
    /* Once a run is under way, a busy broker is no reason to lose sight of it. */
    request->waits_if_busy = self->run_id;
    if (arguments) {
        request->arguments = *arguments;
        *arguments = (packer_t){0};
    } else {
        pack_map(&request->arguments, NULL);
    }
    choose_chunks_of_request(self);
    self->want = MCP_WANT_REPLY;
    self->next = next;
    self->on_fault = NULL;
    return 0;
}

int mcp_await(mcp_call_t *self, op_t op, packer_t *arguments, mcp_step_t *next)
{
    mcp_ask(self, op, arguments, next);
    self->request->wait_until_ms = self->wait_until_ms;
    return 0;
}

void mcp_begin_result(mcp_call_t *self)
{
    buffer_free(&self->out);
    buffer_format(&self->out, "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"result\":{%s",
                  BYTES_FORMAT(self->message.id),
                  self->message.is_modern ? "\"resultType\":\"complete\"" : "");
}

int mcp_end_result(mcp_call_t *self, bytes_t meta)
{
    if (meta.data || self->message.is_modern) {
        json_add_key(&self->out, "_meta");
        buffer_format(&self->out, "{%s",
                      self->message.is_modern ? "\"" MCP_META "serverInfo\":" MCP_SERVER_INFO : "");
        json_add_object(&self->out, meta);
        buffer_format(&self->out, "}");
    }
    buffer_format(&self->out, "}}");
    self->want = MCP_WANT_END;
    return 0;
}

int mcp_end(mcp_call_t *self)
{
    buffer_free(&self->out);
    self->want = MCP_WANT_END;
    return 0;
}

int mcp_refuse(mcp_call_t *self, int error_code)
{
    mcp_end(self);
    mcp_add_error(&self->out, &self->message, error_code, self->fault.message);
    self->error_code = error_code;
    return 0;
}

int mcp_refuse_unknown_tool(mcp_call_t *self)
{
    fault_write(&self->fault, -ENOENT,
                "there is no tool named '%.256s'; tools/list gives the tools", self->message.name);
    return mcp_refuse(self, MCP_INVALID_PARAMS);
}
