#include "mcp/content.h"

#include <ctype.h>
#include <sodium.h>

#include "base/text.h"
#include "proto/json/reply.h"
#include "proto/json/write.h"

#define PRINTED_BYTES_MAX (16 * KIB)

int64_t mcp_content_room(const mcp_call_t *self)
{
    return MCP_RESULT_BYTES_MAX - (int64_t)self->content.size;
}

static buffer_t *begin_item(mcp_call_t *self, const char *type)
{
    buffer_format(&self->content, "%s{\"type\":\"%s\"", self->content.size > 0 ? "," : "[", type);
    return &self->content;
}

/* Ends the item that began at `start`. If it does not fit, takes it out again and returns false. */
static bool end_item(mcp_call_t *self, size_t start)
{
    buffer_format(&self->content, "}");
    bool fits = mcp_content_room(self) >= 0;
    if (!fits)
        buffer_resize(&self->content, start);
    return fits;
}

/* A note is short, and is added even to a full result. */
static void note_left_out(mcp_call_t *self, const char *what, size_t size)
{
    CLEANUP(memory_free)
    char *note = string_format("[%.256s is left out: its %zu bytes do not fit]", what, size);
    json_add_text(begin_item(self, "text"), "text", bytes_of(note));
    buffer_format(&self->content, "}");
}

void mcp_add_text(mcp_call_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(memory_free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    size_t start = self->content.size;
    json_add_text(begin_item(self, "text"), "text", bytes_of(text));
    if (!end_item(self, start))
        note_left_out(self, "A text", strlen(text));
}

void mcp_add_printed(mcp_call_t *self, const char *stream, bytes_t printed)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    text_add_clean(&text, text_tail(printed, PRINTED_BYTES_MAX));
    if (printed.size > 0)
        mcp_add_text(self, "%s%s:\n%s", printed.size > PRINTED_BYTES_MAX ? "the end of " : "",
                     stream, text.data);
}

bool mcp_add_json(mcp_call_t *self, bytes_t json)
{
    size_t start = self->content.size;
    if ((int64_t)json.size > mcp_content_room(self))
        return false;
    (json.size > 0 && json.data[0] == '"' ? json_add_value : json_add_text)(
        begin_item(self, "text"), "text", json.data ? json : bytes_of("null"));
    return end_item(self, start);
}

void mcp_add_image(mcp_call_t *self, const char *media_type, bytes_t base64)
{
    size_t start = self->content.size;
    json_add_text(begin_item(self, "image"), "mimeType", bytes_of(media_type));
    json_add_text(&self->content, "data", base64);
    if (!end_item(self, start))
        note_left_out(self, "An image", base64.size);
}

static bool has_at(bytes_t data, size_t offset, const char *signature)
{
    return bytes_is(bytes_slice(data, offset, strlen(signature)), signature);
}

/* These are the kinds of image that models take. A file's name is not trusted for this, since a
 * client may fail the whole conversation over an image that is not what it claims to be. */
static const char *image_type(bytes_t data)
{
    if (has_at(data, 0, "\x89PNG\r\n\x1a\n"))
        return "image/png";
    if (has_at(data, 0, "\xff\xd8\xff"))
        return "image/jpeg";
    if (has_at(data, 0, "GIF87a") || has_at(data, 0, "GIF89a"))
        return "image/gif";
    return has_at(data, 0, "RIFF") && has_at(data, 8, "WEBP") ? "image/webp" : NULL;
}

static const char *resource_type(const char *path, bool is_text)
{
    static const char *const types[][2] = {
        {".csv", "text/csv"},      {".html", "text/html"},      {".json", "application/json"},
        {".md", "text/markdown"},  {".pdf", "application/pdf"}, {".py", "text/x-python"},
        {".svg", "image/svg+xml"}, {".xml", "application/xml"}, {".zip", "application/zip"},
    };
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < ARRAY_LEN(types); i++)
        if (strcasecmp(suffix, types[i][0]) == 0)
            return types[i][1];
    return is_text ? "text/plain" : "application/octet-stream";
}

static void add_base64(buffer_t *out, const char *key, bytes_t data)
{
    size_t size = sodium_base64_ENCODED_LEN(data.size, sodium_base64_VARIANT_ORIGINAL);
    buffer_format(out, ",\"%s\":\"", key);
    sodium_bin2base64(buffer_reserve(out, size), size, (const unsigned char *)data.data, data.size,
                      sodium_base64_VARIANT_ORIGINAL);
    buffer_resize(out, out->size + size - 1);
    buffer_format(out, "\"");
}

static void add_resource(buffer_t *out, const char *place, const char *path, bytes_t data)
{
    buffer_format(out, ",\"resource\":{\"uri\":\"%s", place);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        buffer_format(out, (*at < 0x80 && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X",
                      *at);
    bool is_text = text_is_clean(data);
    buffer_format(out, "\",\"mimeType\":\"%s\"", resource_type(path, is_text));
    if (is_text)
        json_add_text(out, "text", data.data ? data : bytes_of(""));
    else
        add_base64(out, "blob", data);
    buffer_format(out, "}");
}

void mcp_add_file(mcp_call_t *self, const char *place, const char *path, bytes_t data)
{
    size_t start = self->content.size;
    const char *type = image_type(data);
    if (type) {
        json_add_text(begin_item(self, "image"), "mimeType", bytes_of(type));
        add_base64(&self->content, "data", data);
    } else {
        add_resource(begin_item(self, "resource"), place, path, data);
    }
    if (!end_item(self, start))
        note_left_out(self, path, data.size);
}

int mcp_answer(mcp_call_t *self, mcp_result_t result)
{
    bytes_t structured = result.structured;
    mcp_begin_result(self);
    json_add_key(&self->out, "content");
    buffer_add(&self->out, self->content.size > 0 ? buffer_bytes(&self->content) : bytes_of("["));
    buffer_format(&self->out, "],\"isError\":%s", result.is_error ? "true" : "false");
    /* The legacy revisions allow only an object here. */
    if (structured.size > 0 && (int64_t)structured.size <= mcp_content_room(self) &&
        (self->message.is_modern || structured.data[0] == '{'))
        json_add_value(&self->out, "structuredContent", structured);
    buffer_free(&self->content);
    return mcp_end_result(self, result.meta);
}

int mcp_give_reply(mcp_call_t *self)
{
    CLEANUP(buffer_free) buffer_t json = {0};
    if (reply_add_json(operations[self->request->op].reply, mcp_reply(self), self->client, &json,
                       &self->fault) < 0)
        return fault_code(&self->fault);
    buffer_format(&json, "}");
    if (!mcp_add_json(self, buffer_bytes(&json)))
        return fault_set(&self->fault, -E2BIG,
                         "this was done, but its answer of %zu bytes is too large for a tool's "
                         "result; ask for less",
                         json.size);
    return mcp_answer(self, (mcp_result_t){.structured = buffer_bytes(&json)});
}
