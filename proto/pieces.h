/* A file's way into a box and out of it, a piece at a time. No I/O. */
#pragma once
#include "proto/wire.h"

/* Starts with `box`, and for a download `path`. */
typedef struct {
    bytes_t box, path;
    int64_t id;           /* of an upload; or the file's inode */
    int64_t offset, size; /* the size of a download, as it was at its first piece */
} pieces_t;

/* Each opens the arguments of the next box.upload or box.download. */
void pieces_pack_upload(pieces_t *self, bytes_t data, packer_t *out);
void pieces_pack_download(const pieces_t *self, packer_t *out);
/* Appends the piece in a reply. Returns whether more is to come. */
int pieces_take(pieces_t *self, wire_t *reply, buffer_t *out, fault_t *fault);

/* A number that no other transfer or visit has. */
int64_t pieces_new_id(void);
