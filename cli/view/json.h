/* Output for scripts: one JSON object a line. */
#pragma once
#include <jansson.h>

#include "proto/wire.h"

/* NULL if it is absent or is not JSON. */
json_t *json_of(bytes_t text);
/* A string member of a report that has been read; empty if there is none. */
const char *json_text_of(const json_t *object, const char *key);

/* A value of a reply as JSON; a binary one in hexadecimal. NULL is null. */
void json_add_wire(buffer_t *out, wire_t *value);
/* `"key":` after a comma, unless it is the first of its object. */
void json_add_key(buffer_t *out, const char *key);
/* A member whose value is a string, or null if absent. */
void json_add_text(buffer_t *out, const char *key, bytes_t text);
/* A member whose value is a user's JSON text, put on one line; as a string if it is not JSON. */
void json_add_value(buffer_t *out, const char *key, bytes_t json);
/* All the members of an object that the fleet has encoded, on one line. */
void json_add_object(buffer_t *out, bytes_t object);
/* Those members of `map` that have these names, which end with NULL. */
void json_add_members(buffer_t *out, wire_t *map, const char *const *names);

void json_print(const buffer_t *line);
void json_print_wire(wire_t *value);
