/* Appends JSON to a buffer, all on one line. Jansson is not used for this, because a user's own
 * JSON must be embedded as it was written, and never be decoded. The caller writes the brackets,
 * and these functions add the commas. */
#pragma once
#include "proto/wire.h"

/* Appends a comma, unless an object or an array has just been opened. */
void json_add_separator(buffer_t *out);

/* These append a value. An absent string or a null `value` is written as null. */
void json_add_string(buffer_t *out, bytes_t text);
void json_add_hex(buffer_t *out, bytes_t bytes);
/* Appends a msgpack value. Binary is written as a string in hexadecimal. */
void json_add_wire(buffer_t *out, wire_t *value);
/* Appends a user's JSON text, with its line breaks turned into spaces. Text that is not JSON is
 * written as a string. */
void json_add_encoded(buffer_t *out, bytes_t json);

/* These append a member. json_add_key() writes only `"key":`, and the caller adds the value.
 * json_add_text() adds a string as the value, and json_add_value() a user's JSON. */
void json_add_key(buffer_t *out, const char *key);
void json_add_text(buffer_t *out, const char *key, bytes_t text);
void json_add_value(buffer_t *out, const char *key, bytes_t json);
/* Appends all the members of a JSON object that the fleet itself has encoded. */
void json_add_object(buffer_t *out, bytes_t object);
/* Appends the members of `map` that are in `names`, a list that ends with NULL. */
void json_add_members(buffer_t *out, wire_t *map, const char *const *names);
