/* Writing JSON on one line, with users' own JSON in it as it was written. */
#pragma once
#include "proto/wire.h"

/* A comma, unless an object or an array has just been opened. */
void json_add_separator(buffer_t *out);

/* Values. What is absent is null. */
void json_add_string(buffer_t *out, bytes_t text);
void json_add_hex(buffer_t *out, bytes_t bytes);
/* A binary one is in hexadecimal. */
void json_add_wire(buffer_t *out, wire_t *value);
/* A user's JSON text; as a string if it is not JSON. */
void json_add_encoded(buffer_t *out, bytes_t json);

/* Members. `"key":`, for a value to follow; and with a string, and with a user's JSON. */
void json_add_key(buffer_t *out, const char *key);
void json_add_text(buffer_t *out, const char *key, bytes_t text);
void json_add_value(buffer_t *out, const char *key, bytes_t json);
/* All those of an object that the fleet has encoded. */
void json_add_object(buffer_t *out, bytes_t object);
/* Those of `map` that have these names, which end with NULL. */
void json_add_members(buffer_t *out, wire_t *map, const char *const *names);
