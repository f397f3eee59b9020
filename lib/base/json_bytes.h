/* Reads a decoded JSON string as bytes. It is apart from base/bytes.h, because reflex-cell uses
 * that and does not link Jansson. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"

/* Borrows the string's bytes, NULs included. They are absent for NULL or any other type. */
static inline bytes_t bytes_of_json(const json_t *string)
{
    return (bytes_t){json_string_value(string), json_string_length(string)};
}

/* Borrows the bytes of an object's member in the same way. */
static inline bytes_t bytes_of_member(const json_t *object, const char *key)
{
    return bytes_of_json(json_object_get(object, key));
}
