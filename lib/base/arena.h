/* An arena owns many pieces of memory and frees them all at once. It suits work whose parts point
 * into each other, such as one transaction or one step of a flow. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"

/* Starts as {0}. */
typedef struct {
    struct arena_piece *pieces;
    size_t count;
} arena_t;

/* The arena can be used again afterwards. */
void arena_free(arena_t *self);

/* Takes over `pointer`, which may be NULL, and returns it. arena_free() calls `destroy` on it. */
void *arena_keep(arena_t *self, void *pointer, void (*destroy)(void *));
json_t *arena_keep_json(arena_t *self, json_t *json);
/* Takes over what the buffer holds, and leaves the buffer empty. */
bytes_t arena_keep_buffer(arena_t *self, buffer_t *buffer);

/* The memory is zeroed. */
void *arena_alloc(arena_t *self, size_t count, size_t size);
char *arena_format(arena_t *self, const char *format, ...) PRINTF(2);
/* Compact JSON text. It is absent for NULL. */
bytes_t arena_json_text(arena_t *self, const json_t *json);
