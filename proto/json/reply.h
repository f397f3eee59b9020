/* Converts a broker's reply from msgpack to JSON, guided by the fields in the operation's row. The
 * gateway's responses and the command's --json both come from here, so they agree. A worker also
 * uses it to give a request to a box or a service as JSON. */
#pragma once
#include "proto/client.h"

/* Once the JSON is this long, a list takes no further items. */
#define REPLY_BYTES_FULL (16 * MIB)

/* Appends an object of `fields` without its closing brace, so that the caller can add members.
 * `client` fetches the values of payloads. */
int reply_add_json(const field_t *fields, wire_t *body, client_t *client, buffer_t *out,
                   fault_t *fault);

/* Appends a complete object of those arguments that the request has, for a box or a service. Binary
 * arguments and trees of files are left out. */
int request_add_json(const field_t *fields, wire_t *arguments, const chunk_store_t *store,
                     buffer_t *out, fault_t *fault);
