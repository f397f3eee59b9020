/* The tools for a box whose results are more than the operation's JSON: what code has printed and
 * shown, why a call has failed, and a file as content of its own kind. */
#include <sodium.h>

#include "base/json_bytes.h"
#include "base/text.h"
#include "mcp/content.h"
#include "mcp/tools/steps.h"
#include "proto/json/reply.h"

/* A model may think for minutes between two calls, so its box lives longer than a program's. */
#define LIFE_S 1800
#define TEXT_BYTES_MAX (64 * KIB)

static int give_box(mcp_call_t *self)
{
    CLEANUP(memory_free) char *id = bytes_string(wire_bytes(mcp_reply(self), "sandbox_id"));
    CLEANUP(memory_free) char *meta = string_format("{\"reflex/box\":{\"id\":\"%s\"}}", id);
    mcp_add_text(self,
                 "The box is ready. Give the other box tools {\"sandbox_id\": \"%s\"}. It "
                 "ends at %.*s, unless box_timeout moves that.",
                 id, WIRE_FORMAT(mcp_reply(self), "timeout_at"));
    return mcp_answer(self, (mcp_result_t){.meta = bytes_of(meta)});
}

int tool_box_create(mcp_call_t *self)
{
    packer_t *arguments = &self->arguments.packed;
    pack_string(arguments, "provider", "mcp");
    pack_string(arguments, "region", "local");
    if (!wire_get(self->arguments.map, "timeout"))
        pack_int(arguments, "timeout", LIFE_S);
    return mcp_ask(self, OP_box_create, arguments, give_box);
}

static int read_result(mcp_call_t *self, json_t **ret_result)
{
    CLEANUP(buffer_free) buffer_t json = {0};
    if (reply_add_json(operations[self->request->op].reply, mcp_reply(self), self->client, &json,
                       &self->fault) < 0)
        return fault_code(&self->fault);
    buffer_format(&json, "}");
    json_error_t error;
    *ret_result = json_loadb(json.data, json.size, JSON_ALLOW_NUL, &error);
    return *ret_result ? 0
                       : fault_set(&self->fault, -EIO,
                                   "the call was made, but the box's answer cannot be read: %s",
                                   error.text);
}

/* A stream is one text in a command's result, and a list of lines in that of code. */
static void add_streams(mcp_call_t *self, const json_t *streams)
{
    static const char *const names[] = {"stdout", "stderr"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        const json_t *stream = json_object_get(streams, names[i]);
        CLEANUP(buffer_free) buffer_t text = {0};
        buffer_add(&text, bytes_of_json(stream));
        for (size_t line = 0; line < json_array_size(stream); line++) {
            buffer_add(&text, bytes_of_json(json_array_get(stream, line)));
            buffer_format(&text, "\n");
        }
        mcp_add_printed(self, names[i], buffer_bytes(&text));
    }
}

/* This step follows a call that has failed, as at its time limit. */
static int give_fault(mcp_call_t *self)
{
    CLEANUP(buffer_free) buffer_t json = {0};
    client_fetch_printed(self->client, buffer_bytes(&self->request->printed), &json);
    json_auto_t *printed = json_loadb(json.data, json.size, JSON_ALLOW_NUL, NULL);
    mcp_add_text(self, "%s", self->fault.message);
    add_streams(self, printed);
    return mcp_answer(self, (mcp_result_t){.is_error = true});
}

static int call_box(mcp_call_t *self, mcp_step_t *next)
{
    mcp_ask(self, self->op, &self->arguments.packed, next);
    self->on_fault = give_fault;
    return 0;
}

static void add_front(mcp_call_t *self, bytes_t whole)
{
    bytes_t front = text_head(whole, TEXT_BYTES_MAX);
    CLEANUP(buffer_free) buffer_t text = {0};
    text_add_clean(&text, front);
    if (front.size < whole.size)
        buffer_format(&text, "\n[These are the first %zu bytes of %zu.]", front.size, whole.size);
    if (whole.size > 0)
        mcp_add_text(self, "%s", text.data);
}

/* Code in a box can label anything as an image, so the bytes themselves decide what they are. */
static bool add_encoded_file(mcp_call_t *self, const char *path, bytes_t base64)
{
    CLEANUP(buffer_free) buffer_t data = {0};
    size_t size;
    if (base64.size == 0 || sodium_base642bin((unsigned char *)buffer_reserve(&data, base64.size),
                                              base64.size, base64.data, base64.size, NULL, &size,
                                              NULL, sodium_base64_VARIANT_ORIGINAL) < 0)
        return false;
    buffer_resize(&data, size);
    CLEANUP(memory_free)
    char *place =
        string_format("reflex://boxes/%.*s/", WIRE_FORMAT(self->arguments.map, "sandbox_id"));
    mcp_add_file(self, place, path + (path[0] == '/'), buffer_bytes(&data));
    return true;
}

/* A value comes in several forms, of which the one that suits a model best is given. */
static void add_value(mcp_call_t *self, const json_t *value)
{
    const json_t *forms = json_object_get(value, "data");
    bytes_t markdown = bytes_of_member(forms, "text/markdown");
    if (!add_encoded_file(self, "display", bytes_of_member(forms, "image/png")) &&
        !add_encoded_file(self, "display", bytes_of_member(forms, "image/jpeg")))
        add_front(self, markdown.data ? markdown : bytes_of_member(forms, "text/plain"));
}

static int give_execution(mcp_call_t *self)
{
    json_auto_t *result = NULL;
    if (read_result(self, &result) < 0)
        return fault_code(&self->fault);
    const json_t *error = json_object_get(result, "error");
    const json_t *values = json_object_get(result, "results");
    const json_t *displays = json_object_get(values, "displays");
    if (bytes_of_member(error, "traceback").size > 0)
        add_front(self, bytes_of_member(error, "traceback"));
    else if (json_is_object(error))
        mcp_add_text(self, "%.*s: %.*s", BYTES_FORMAT(bytes_of_member(error, "name")),
                     BYTES_FORMAT(bytes_of_member(error, "value")));
    add_streams(self, json_object_get(result, "logs"));
    for (size_t i = 0; i < json_array_size(displays); i++)
        add_value(self, json_array_get(displays, i));
    add_value(self, json_object_get(values, "result"));
    if (self->content.size == 0)
        mcp_add_text(self, "The code ran, and showed nothing.");
    return mcp_answer(self, (mcp_result_t){.is_error = json_is_object(error)});
}

int tool_box_code(mcp_call_t *self)
{
    return call_box(self, give_execution);
}

static int give_command(mcp_call_t *self)
{
    json_auto_t *result = NULL;
    if (read_result(self, &result) < 0)
        return fault_code(&self->fault);
    json_int_t status = json_integer_value(json_object_get(result, "exit_code"));
    mcp_add_text(self, "The command ended with status %lld.", status);
    add_streams(self, result);
    return mcp_answer(self, (mcp_result_t){.is_error = status != 0});
}

int tool_box_run(mcp_call_t *self)
{
    return call_box(self, give_command);
}

static int give_file(mcp_call_t *self)
{
    json_auto_t *result = NULL;
    if (read_result(self, &result) < 0)
        return fault_code(&self->fault);
    bytes_t content = bytes_of_member(result, "content");
    CLEANUP(memory_free) char *path = bytes_string(bytes_of_member(result, "path"));
    /* A file that is not UTF-8 comes in base64, which is longer than the file. */
    bool is_text = (json_int_t)content.size == json_integer_value(json_object_get(result, "size"));
    if (content.size == 0)
        mcp_add_text(self, "The file is empty.");
    else if (is_text || !add_encoded_file(self, path, content))
        add_front(self, content);
    return mcp_answer(self, (mcp_result_t){0});
}

int tool_box_read(mcp_call_t *self)
{
    return call_box(self, give_file);
}
