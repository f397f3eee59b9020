/* The steps that upload a file to a box and download one from it. The file passes through in
 * pieces, so the gateway never holds all of it. */
#include <microhttpd.h>

#include "base/json_bytes.h"
#include "gateway/api/endpoints.h"

static bytes_t parameter(const exchange_t *self, const char *name)
{
    return bytes_of_json(json_object_get(self->parameters, name));
}

static void pack_piece(exchange_t *self, packer_t *out)
{
    bytes_t piece = bytes_slice(buffer_bytes(&self->body), 0, PIECE_BYTES_MAX);
    self->pieces.box = parameter(self, "sandbox_id");
    self->pieces.path = parameter(self, "path");
    pieces_pack_upload(&self->pieces, piece, out);
    pack_binary(out, "filename", parameter(self, "filename"));
    if (piece.size > 0)
        buffer_drop_front(&self->body, piece.size);
}

int upload_take_window(exchange_t *self)
{
    if (self->body.size < PIECE_BYTES_MAX)
        return exchange_read_on(self);
    packer_t arguments = {0};
    pack_piece(self, &arguments);
    return exchange_ask(self, OP_box_upload, &arguments, upload_take_window);
}

int upload_finish(exchange_t *self)
{
    if (!parameter(self, "filename").data)
        return fault_set(&self->fault, -EINVAL, "the form has no part named file");
    packer_t arguments = {0};
    pack_piece(self, &arguments);
    pack_bool(&arguments, "is_last", self->body.size == 0);
    return exchange_ask(self, OP_box_upload, &arguments,
                        self->body.size == 0 ? endpoints_give_reply : upload_finish);
}

/* Adds the Content-Disposition header. It has the file's name in plain ASCII and, if that
 * differs, the exact name too. */
static void name_attachment(exchange_t *self)
{
    bytes_t name = BYTES_NONE;
    for (bytes_t rest = self->pieces.path; bytes_split(&rest, '/', &name);)
        continue;
    CLEANUP(buffer_free) buffer_t exact = {0};
    bool is_plain = true;
    buffer_format(&self->headers, "Content-Disposition:attachment; filename=\"");
    for (size_t i = 0; i < name.size; i++) {
        unsigned char byte = (unsigned char)name.data[i];
        bool fits = byte >= ' ' && byte <= '~' && !strchr("\"\\", byte);
        is_plain &= fits;
        buffer_format(&self->headers, "%c", fits ? byte : '_');
        buffer_format(&exact, "%%%02X", byte);
    }
    buffer_format(&self->headers, "\"%s%s\n", is_plain ? "" : "; filename*=UTF-8''",
                  is_plain ? "" : exact.data);
}

static step_t ask_for_piece;

static int give_piece(exchange_t *self)
{
    int more = pieces_take(&self->pieces, exchange_reply(self), &self->out, &self->fault);
    if (more < 0)
        return more;
    self->length = self->pieces.size;
    exchange_answer(self, MHD_HTTP_OK);
    self->next = more ? ask_for_piece : NULL;
    return 0;
}

static int ask_for_piece(exchange_t *self)
{
    packer_t arguments = {0};
    pieces_pack_download(&self->pieces, &arguments);
    return exchange_ask(self, OP_box_download, &arguments, give_piece);
}

int download_begin(exchange_t *self)
{
    self->pieces =
        (pieces_t){wire_bytes(self->arguments, "sandbox_id"), wire_bytes(self->arguments, "path")};
    name_attachment(self);
    return ask_for_piece(self);
}
