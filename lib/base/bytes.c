#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>

bool bytes_equal(bytes_t a, bytes_t b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool bytes_is(bytes_t bytes, const char *string)
{
    return bytes_equal(bytes, bytes_of(string));
}

bytes_t bytes_slice(bytes_t bytes, size_t offset, size_t size)
{
    if (!bytes.data)
        return bytes;
    offset = MIN(offset, bytes.size);
    return (bytes_t){bytes.data + offset, MIN(size, bytes.size - offset)};
}

bool bytes_split(bytes_t *rest, char separator, bytes_t *ret_piece)
{
    if (rest->size == 0)
        return false;
    const char *end = memchr(rest->data, separator, rest->size);
    *ret_piece = (bytes_t){rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = bytes_slice(*rest, ret_piece->size + 1, SIZE_MAX);
    return true;
}

bool bytes_has_word(bytes_t words, bytes_t word)
{
    for (bytes_t each; bytes_split(&words, ' ', &each);)
        if (bytes_equal(each, word))
            return true;
    return false;
}

char *bytes_string(bytes_t bytes)
{
    char *string = memory_new(bytes.size + 1, 1);
    if (bytes.size > 0)
        memcpy(string, bytes.data, bytes.size);
    return string;
}

void buffer_free(buffer_t *self)
{
    free(self->data);
    *self = (buffer_t){0};
}

char *buffer_reserve(buffer_t *self, size_t size)
{
    size_t needed = self->size + size + 1;
    if (needed > self->capacity) {
        self->capacity = MAX(needed, self->capacity * 2);
        self->data = memory_resize(self->data, self->capacity, 1);
        self->data[self->size] = '\0';
    }
    return self->data + self->size;
}

void buffer_resize(buffer_t *self, size_t size)
{
    buffer_reserve(self, 0);
    assert(size < self->capacity);
    self->size = size;
    self->data[size] = '\0';
}

void buffer_append(buffer_t *self, const void *data, size_t size)
{
    char *end = buffer_reserve(self, size);
    if (size > 0)
        memcpy(end, data, size);
    buffer_resize(self, self->size + size);
}

void buffer_add(buffer_t *self, bytes_t bytes)
{
    buffer_append(self, bytes.data, bytes.size);
}

void buffer_format(buffer_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    assert(size >= 0);

    va_start(arguments, format);
    vsnprintf(buffer_reserve(self, size), (size_t)size + 1, format, arguments);
    va_end(arguments);
    self->size += size;
}

void buffer_join(buffer_t *self, const char *separator, bytes_t bytes)
{
    if (self->size > 0)
        buffer_add(self, bytes_of(separator));
    buffer_add(self, bytes);
}

void buffer_set(buffer_t *self, bytes_t bytes)
{
    buffer_t copy = {0};
    if (bytes.data)
        buffer_add(&copy, bytes);
    buffer_free(self);
    *self = copy;
}

void buffer_drop_front(buffer_t *self, size_t size)
{
    assert(size <= self->size);
    if (size == 0)
        return;
    memmove(self->data, self->data + size, self->size - size);
    buffer_resize(self, self->size - size);
}

void buffer_trim_newlines(buffer_t *self)
{
    while (self->size > 0 && self->data[self->size - 1] == '\n')
        buffer_resize(self, self->size - 1);
}
