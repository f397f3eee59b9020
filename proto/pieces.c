#include "proto/pieces.h"

#include <jansson.h>
#include <sodium.h>

int64_t pieces_new_id(void)
{
    int64_t id;
    randombytes_buf(&id, sizeof(id));
    return (id & INT64_MAX) | 1;
}

static void begin(const pieces_t *self, packer_t *out)
{
    pack_map(out, NULL);
    pack_text(out, "sandbox_id", self->box);
    pack_text(out, "path", self->path);
    pack_int(out, "offset", self->offset);
}

void pieces_pack_upload(pieces_t *self, bytes_t data, packer_t *out)
{
    if (!self->id)
        self->id = pieces_new_id();
    begin(self, out);
    pack_int(out, "transfer", self->id);
    pack_binary(out, "data", data);
    self->offset += (int64_t)data.size;
}

void pieces_pack_download(const pieces_t *self, packer_t *out)
{
    begin(self, out);
    pack_int(out, "inode", self->id);
}

int pieces_take(pieces_t *self, wire_t *reply, buffer_t *out, fault_t *fault)
{
    bytes_t result = wire_bytes(reply, "result");
    json_auto_t *file = json_loadb(result.data, result.size, 0, NULL);
    if (self->offset == 0) {
        self->id = json_integer_value(json_object_get(file, "inode"));
        self->size = MAX(json_integer_value(json_object_get(file, "size")), 0);
    }
    bytes_t piece = bytes_slice(wire_bytes(reply, "data"), 0, self->size - self->offset);
    if (piece.size == 0 && self->offset < self->size)
        return fault_set(fault, -EEXIST, "the file grew shorter while it was read");
    buffer_add(out, piece);
    self->offset += (int64_t)piece.size;
    return self->offset < self->size;
}
