#include "base/arena.h"

struct arena_piece {
    void *pointer;
    void (*destroy)(void *);
};

void arena_free(arena_t *self)
{
    while (self->count > 0) {
        const struct arena_piece *piece = &self->pieces[--self->count];
        piece->destroy(piece->pointer);
    }
    memory_free(&self->pieces);
}

void *arena_keep(arena_t *self, void *pointer, void (*destroy)(void *))
{
    if (pointer) {
        self->pieces = memory_grow(self->pieces, self->count, sizeof(*self->pieces));
        self->pieces[self->count++] = (struct arena_piece){pointer, destroy};
    }
    return pointer;
}

static void destroy_json(void *json)
{
    json_decref(json);
}

json_t *arena_keep_json(arena_t *self, json_t *json)
{
    return arena_keep(self, json, destroy_json);
}

bytes_t arena_keep_buffer(arena_t *self, buffer_t *buffer)
{
    bytes_t bytes = {arena_keep(self, buffer->data, free), buffer->size};
    *buffer = (buffer_t){0};
    return bytes;
}

void *arena_alloc(arena_t *self, size_t count, size_t size)
{
    return arena_keep(self, memory_new(count, size), free);
}

char *arena_format(arena_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    return arena_keep(self, text, free);
}

bytes_t arena_json_text(arena_t *self, const json_t *json)
{
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    return bytes_of(arena_keep(self, json_dumps(json, flags), free));
}
