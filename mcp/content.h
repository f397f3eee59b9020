/* Builds the result of a tool. A step adds items of content, and then answers. A result is bounded:
 * an item that would not fit is replaced by a note that says so. */
#pragma once
#include "mcp/call.h"

/* A response is kept to about this size, since clients refuse or drop larger ones. */
#define MCP_RESULT_BYTES_MAX (8 * MIB)

/* Returns how many more bytes the result has room for. */
int64_t mcp_content_room(const mcp_call_t *self);

void mcp_add_text(mcp_call_t *self, const char *format, ...) PRINTF(2);
/* Adds the end of what was printed on a stream, unless that is empty. */
void mcp_add_printed(mcp_call_t *self, const char *stream, bytes_t printed);
/* Adds a JSON value as text. A string is given without its quotes. Returns false, and adds nothing,
 * if the value does not fit. */
bool mcp_add_json(mcp_call_t *self, bytes_t json);
/* Adds an image that is in base64 already. */
void mcp_add_image(mcp_call_t *self, const char *media_type, bytes_t base64);
/* Adds a file: as an image if it is one, and otherwise as a resource that holds its text or its
 * bytes. `place` is the front of the resource's URI, such as "reflex://runs/7/files/". */
void mcp_add_file(mcp_call_t *self, const char *place, const char *path, bytes_t data);

typedef struct {
    bool is_error;
    /* JSON for programs, which is left out if it does not fit or the client's revision has no place
     * for it. It does not replace the text, which is all that most models see. */
    bytes_t structured;
    /* An object of members for the result's `_meta`, or absent. */
    bytes_t meta;
} mcp_result_t;

/* Answers with the content that has been added. */
int mcp_answer(mcp_call_t *self, mcp_result_t result);
/* This step answers with the broker's reply, written as JSON by the fields of its operation. */
mcp_step_t mcp_give_reply;
