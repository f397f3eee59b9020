/* Reads and writes the msgpack maps that messages are made of, by key. It is a thin layer over
 * msgpack-c, and every program that speaks the protocol uses it. The wire_ functions read a decoded
 * value, and the pack_ functions build one in a packer_t. */
#pragma once
#include <msgpack.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Reading. A missing key, a nil and a value of another type all read as absent: NULL, 0 or false.
 * So does any key of a null map, which lets lookups be chained. */
typedef const msgpack_object wire_t;

/* Decodes exactly one value, whose strings point into `bytes`. msgpack-c allocates for an array or
 * a map by its declared count, so the counts are first checked against the bytes that are there.
 * `ret_values` gets the number of values, and may be NULL. */
int wire_decode(bytes_t bytes, msgpack_unpacked *out, size_t *ret_values, fault_t *fault);

wire_t *wire_get(wire_t *map, const char *key);
int64_t wire_int(wire_t *map, const char *key);
double wire_real(wire_t *map, const char *key);
bool wire_bool(wire_t *map, const char *key);
bytes_t wire_bytes(wire_t *map, const char *key); /* a string or binary */
/* Expands to the two arguments that printf() needs for a "%.*s". */
#define WIRE_FORMAT(map, key) BYTES_FORMAT(wire_bytes(map, key))
/* Returns the length of the array under `key`. */
size_t wire_count(wire_t *map, const char *key);
wire_t *wire_item(wire_t *map, const char *key, size_t index);

int64_t wire_as_int(wire_t *value);
double wire_as_real(wire_t *value);
bytes_t wire_as_bytes(wire_t *value);

/* WIRE_EACH loops over the array under `key`. wire_end() is its helper. */
wire_t *wire_end(wire_t *map, const char *key);
#define WIRE_EACH(item, map, key) \
    for (wire_t * (item) = wire_item(map, key, 0), *item##_end = wire_end(map, key); \
         (item) != item##_end; (item)++)

/* Writing. A packer starts as {0}. pack_map() and pack_array() open a container, which counts its
 * own items until pack_end() closes it. `key` is NULL for the outermost value and inside an array.
 * An absent string or binary is written as nil. */
typedef struct {
    buffer_t buffer;
    struct {
        size_t offset;
        uint32_t count;
    } open[8];
    size_t depth;
} packer_t;

void packer_free(packer_t *self);
void pack_map(packer_t *self, const char *key);
void pack_array(packer_t *self, const char *key);
void pack_end(packer_t *self);
void pack_nil(packer_t *self, const char *key);
void pack_bool(packer_t *self, const char *key, bool value);
void pack_int(packer_t *self, const char *key, int64_t value);
void pack_real(packer_t *self, const char *key, double value);
/* Strings on the wire are clean UTF-8, so these replace each NUL or malformed byte with U+FFFD. */
void pack_text(packer_t *self, const char *key, bytes_t value);
void pack_string(packer_t *self, const char *key, const char *value);
void pack_strings(packer_t *self, const char *key, char *const *values, size_t count);
void pack_binary(packer_t *self, const char *key, bytes_t value);
/* Adds one value that is already encoded as msgpack. */
void pack_encoded(packer_t *self, const char *key, bytes_t value);
/* Adds a decoded value. NULL is written as nil. */
void pack_value(packer_t *self, const char *key, wire_t *value);
/* Returns a copy that has the same containers open. */
packer_t packer_copy(const packer_t *self);
/* Returns the number of items so far in the innermost open container. */
size_t packer_count(const packer_t *self);
bytes_t packer_bytes(const packer_t *self);
