/* The project's two types of byte string, both of which may hold NUL. A bytes_t borrows memory that
 * something else owns. A buffer_t owns its memory, and grows as it is appended to. */
#pragma once
#include "base/base.h"

/* A null `data` means absent (SQL NULL, a missing field), which is not the same as empty. */
typedef struct {
    const char *data;
    size_t size;
} bytes_t;

#define BYTES_NONE ((bytes_t){0})
/* Expands to the two arguments that printf() needs for a "%.*s". */
#define BYTES_FORMAT(bytes) (int)(bytes).size, (bytes).data ? (bytes).data : ""

static inline bytes_t bytes_of(const char *string)
{
    return (bytes_t){string, string ? strlen(string) : 0};
}

bool bytes_equal(bytes_t a, bytes_t b);
bool bytes_is(bytes_t bytes, const char *string);
/* Returns at most `size` bytes from `offset` on. A range that passes the end is cut to fit. */
bytes_t bytes_slice(bytes_t bytes, size_t offset, size_t size);
/* Moves everything before the next `separator` from `rest` to `ret_piece`, and drops the separator.
 * Returns false once `rest` is empty. */
bool bytes_split(bytes_t *rest, char separator, bytes_t *ret_piece);
/* Whether `word` is in `words`, a list that spaces separate. */
bool bytes_has_word(bytes_t words, bytes_t word);
/* Returns a NUL-terminated copy, which the caller frees. */
char *bytes_string(bytes_t bytes);

/* A buffer starts as {0}. Once it has been appended to, `data` is not null and is followed by a
 * NUL. */
typedef struct {
    char *data;
    size_t size;
    size_t capacity;
} buffer_t;

static inline bytes_t buffer_bytes(const buffer_t *self)
{
    return (bytes_t){self->data, self->size};
}

void buffer_free(buffer_t *self);
/* Returns a place for `size` more bytes at the end. After writing there, call buffer_resize() with
 * the buffer's new total size. */
char *buffer_reserve(buffer_t *self, size_t size);
void buffer_resize(buffer_t *self, size_t size);
void buffer_append(buffer_t *self, const void *data, size_t size);
void buffer_add(buffer_t *self, bytes_t bytes);
void buffer_format(buffer_t *self, const char *format, ...) PRINTF(2);
/* Appends `separator`, unless the buffer is empty, and then `bytes`. */
void buffer_join(buffer_t *self, const char *separator, bytes_t bytes);
/* Replaces the contents with a copy of `bytes`. If `bytes` is absent, the buffer becomes absent. */
void buffer_set(buffer_t *self, bytes_t bytes);
void buffer_drop_front(buffer_t *self, size_t size);
void buffer_trim_newlines(buffer_t *self);
