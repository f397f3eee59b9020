/* Stores and fetches the chunks of large values in the database. base/payload.h cuts a value into
 * chunks and joins them again; this module is its storage in the broker and the scheduler. */
#pragma once
#include "base/payload.h"
#include "store/db.h"

chunk_store_t chunk_store(db_t *db);

/* Appends the chunk with this hash to `out`. Unless `only_token` is NULL, a chunk that this token
 * does not hold counts as missing. */
int chunk_fetch(db_t *db, bytes_t hash, value_t only_token, buffer_t *out, fault_t *fault);

/* These turn a value into a payload, and a payload back into its value. What they return lasts as
 * long as the unit. */
bytes_t chunk_keep(db_t *db, bytes_t value);
int chunk_read(db_t *db, bytes_t payload, bytes_t *ret_value, fault_t *fault);
/* Gives the content of a file of a tree, given as its payload. It is absent if the tree is, or has
 * no such file. */
int chunk_read_file(db_t *db, bytes_t tree, const char *path, bytes_t *ret_content, fault_t *fault);
/* As chunk_keep(), for JSON text that may be a payload already. No JSON begins as a reference does.
 */
bytes_t chunk_keep_json(db_t *db, bytes_t text_or_payload);
