/* The tools that run a reflex, or its tests, in the sandbox, and that read a reflex's code. */
#include "base/text.h"
#include "base/tree.h"
#include "mcp/content.h"
#include "mcp/run.h"
#include "mcp/tools/steps.h"

#define FILE_BYTES_MAX (64 * KIB)

static void copy(packer_t *out, const mcp_call_t *self, const char *key)
{
    pack_value(out, key, wire_get(self->arguments.map, key));
}

void tool_name_environment(const mcp_call_t *self, packer_t *out)
{
    if (wire_get(self->arguments.map, "env_files"))
        pack_string(out, "env", "request");
}

/* A program that has `tests` is a suite's job, and any other is a run. */
int tool_sandbox_submit(mcp_call_t *self)
{
    static const char *const of_program[] = {"name", "source", "files", "tests", "env_files"};
    packer_t out = {0};
    pack_map(&out, NULL);
    pack_array(&out, "programs");
    pack_map(&out, NULL);
    for (size_t i = 0; i < ARRAY_LEN(of_program); i++)
        copy(&out, self, of_program[i]);
    tool_name_environment(self, &out);
    pack_end(&out);
    pack_end(&out);
    pack_array(&out, "runs");
    pack_map(&out, NULL);
    copy(&out, self, "inputs");
    pack_end(&out);
    pack_end(&out);
    copy(&out, self, "timeout_ms");
    return mcp_run_submit(self, &out);
}

static int add_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    mcp_call_t *self = context;
    CLEANUP(buffer_free) buffer_t data = {0};
    int64_t size = payload_size(payload);
    if (size <= FILE_BYTES_MAX &&
        payload_read(client_chunks(self->client), payload, &data, fault) < 0)
        return fault_code(fault);
    if (size <= FILE_BYTES_MAX && text_is_clean(buffer_bytes(&data)))
        mcp_add_text(self, "Its file %s:\n%.*s", path, BYTES_FORMAT(buffer_bytes(&data)));
    else
        mcp_add_text(self, "Its file %s has %" PRId64 " bytes, which are not shown.", path, size);
    return 0;
}

static int give_source(mcp_call_t *self)
{
    CLEANUP(buffer_free) buffer_t source = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    CLEANUP(buffer_free) buffer_t manifest = {0};
    const chunk_store_t *store = client_chunks(self->client);
    wire_t *reply = mcp_reply(self);
    if (payload_read(store, wire_bytes(reply, "source"), &source, &self->fault) < 0 ||
        payload_read(store, wire_bytes(reply, "files"), &manifest, &self->fault) < 0)
        return fault_code(&self->fault);
    text_add_clean(&text, buffer_bytes(&source));
    mcp_add_text(self, "This is version %.*s.", WIRE_FORMAT(reply, "version"));
    mcp_add_text(self, "%.*s", BYTES_FORMAT(buffer_bytes(&text)));
    if (tree_each(buffer_bytes(&manifest), add_file, self, &self->fault) < 0)
        return fault_code(&self->fault);
    return mcp_answer(self, (mcp_result_t){0});
}

int tool_source_read(mcp_call_t *self)
{
    return mcp_ask(self, OP_reflex_source, &self->arguments.packed, give_source);
}
