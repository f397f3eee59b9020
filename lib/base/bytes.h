/* Byte strings that may hold NUL: a borrowed view, and a buffer that owns and grows. */
#pragma once
#include "base/base.h"

/* A null `data` means absent (SQL NULL, a missing field), which is not the same as empty. */
typedef struct {
    const char *data;
    size_t size;
} bytes_t;

#define BYTES_NONE ((bytes_t){0})
/* The arguments for a "%.*s". */
#define BYTES_FORMAT(bytes) (int)(bytes).size, (bytes).data ? (bytes).data : ""

static inline bytes_t bytes_of(const char *string)
{
    return (bytes_t){string, string ? strlen(string) : 0};
}

bool bytes_equal(bytes_t a, bytes_t b);
bool bytes_is(bytes_t bytes, const char *string);
/* At most `size` bytes from `offset` on. */
bytes_t bytes_slice(bytes_t bytes, size_t offset, size_t size);
/* Takes everything before the next `separator` off the front. False once nothing is left. */
bool bytes_split(bytes_t *rest, char separator, bytes_t *ret_piece);
/* Whether `word` is one of those that `words` has, separated by spaces. */
bool bytes_has_word(bytes_t words, bytes_t word);
/* A NUL-terminated copy, which the caller frees. */
char *bytes_string(bytes_t bytes);

/* Starts as {0}. Once appended to, `data` is not null and is followed by a NUL. */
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
/* Returns room for `size` more bytes; buffer_resize() then says how many count. */
char *buffer_reserve(buffer_t *self, size_t size);
void buffer_resize(buffer_t *self, size_t size);
void buffer_append(buffer_t *self, const void *data, size_t size);
void buffer_add(buffer_t *self, bytes_t bytes);
void buffer_format(buffer_t *self, const char *format, ...) PRINTF(2);
/* As buffer_add(), after `separator` unless the buffer is empty. */
void buffer_join(buffer_t *self, const char *separator, bytes_t bytes);
/* Replaces the contents with a copy of `bytes`; absent stays absent. */
void buffer_set(buffer_t *self, bytes_t bytes);
void buffer_drop_front(buffer_t *self, size_t size);
void buffer_trim_newlines(buffer_t *self);
