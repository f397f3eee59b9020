/* A reply as JSON, by its row of the table of operations. */
#pragma once
#include "proto/client.h"

/* A list of large values ends once the text is this long. */
#define REPLY_BYTES_FULL (16 * MIB)

/* An object of `fields`, without its closing brace. `client` fetches the payloads. */
int reply_add_json(const field_t *fields, wire_t *body, client_t *client, buffer_t *out,
                   fault_t *fault);

/* A whole object of the arguments that are given, for a resident; not those that are binary. */
int request_add_json(const field_t *fields, wire_t *arguments, const chunk_store_t *store,
                     buffer_t *out, fault_t *fault);
