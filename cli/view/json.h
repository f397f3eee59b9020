/* Prints for scripts, as --json asks: one JSON object a line. It also has the small readers of JSON
 * that the other views share. */
#pragma once
#include <jansson.h>

#include "proto/json/reply.h"
#include "proto/json/write.h"

/* Parses `text`. Returns NULL if the text is absent or is not JSON. */
json_t *json_of(bytes_t text);
/* Returns a part of a reply as parsed JSON. */
json_t *json_of_wire(wire_t *value);
/* Returns a string member of a parsed object, or "" if there is no such string. */
const char *json_text_of(const json_t *object, const char *key);
/* Returns a member of the JSON text `object`, or the whole value if `name` is NULL. A string is
 * decoded, and any other value stays JSON. The result lives in `scratch`. */
bytes_t json_member_text(bytes_t object, const char *name, buffer_t *scratch);

/* Writes JSON that may be a reflex's own. A pipe gets it byte for byte, and a terminal gets escapes
 * in place of control characters. */
void json_write(bytes_t json);
/* Each of these writes one line in that way. */
void json_print(const buffer_t *line);
void json_print_wire(wire_t *value);
