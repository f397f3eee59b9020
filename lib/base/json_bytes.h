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
