/* Copies a file into or out of a box, in pieces that each fit in one message. This module packs the
 * requests and reads the replies, and its callers, the command and the gateway, do the I/O. */
#pragma once
#include "proto/wire.h"

/* The state of one transfer. The caller sets `box` and `path`, and zeroes the rest. */
typedef struct {
    bytes_t box, path;
    int64_t id;           /* an upload's random id, or a downloaded file's inode */
    int64_t offset, size; /* `size` is a download's size when its first piece was read. */
} pieces_t;

/* These write the arguments of the next box.upload or box.download, and leave the map open. */
void pieces_pack_upload(pieces_t *self, bytes_t data, packer_t *out);
void pieces_pack_download(const pieces_t *self, packer_t *out);
/* Appends the piece in a download's reply to `out`. Returns 1 if more is to come, and 0 at the
 * end. */
int pieces_take(pieces_t *self, wire_t *reply, buffer_t *out, fault_t *fault);

/* Returns a random positive id for an upload, or for an HTTP request that is proxied to a box. */
int64_t pieces_new_id(void);
