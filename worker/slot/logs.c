#include "worker/slot/logs.h"

#include "base/text.h"
#include "proto/bounds.h"

#define MARK_BYTES_MAX 128

static size_t head_max(const logs_t *self)
{
    return self->bytes_max / 2;
}

static size_t tail_max(const logs_t *self)
{
    return self->bytes_max - head_max(self);
}

/* Emits chunks of whole characters while at least `size_min` bytes are pending. */
static void emit_pending(logs_t *self, size_t size_min)
{
    bytes_t rest = buffer_bytes(&self->pending), chunk;
    while (rest.size >= size_min && (chunk = text_head(rest, LOG_CHUNK_BYTES_MAX)).size > 0) {
        self->emit(self->context, self->stream, chunk);
        rest = bytes_slice(rest, chunk.size, SIZE_MAX);
    }
    buffer_drop_front(&self->pending, self->pending.size - rest.size);
}

static void add_masked(logs_t *self, bytes_t data)
{
    size_t head_left = head_max(self) - MIN((size_t)self->total, head_max(self));
    self->total += (int64_t)data.size;
    buffer_add(&self->pending, bytes_slice(data, 0, head_left));
    emit_pending(self, LOG_CHUNK_BYTES_MAX);

    buffer_add(&self->tail, bytes_slice(data, head_left, SIZE_MAX));
    if (self->tail.size > 2 * tail_max(self))
        buffer_drop_front(&self->tail, self->tail.size - tail_max(self));
}

void logs_add(logs_t *self, bytes_t data)
{
    add_masked(self, mask_stream_add(&self->secrets, data));
}

void logs_flush(logs_t *self)
{
    emit_pending(self, 1);
}

void logs_finish(logs_t *self)
{
    if (self->secrets.mask)
        add_masked(self, mask_stream_end(&self->secrets));
    mask_stream_free(&self->secrets);
    bytes_t tail = buffer_bytes(&self->tail);
    if (self->total > self->bytes_max) {
        logs_flush(self);
        tail = text_tail(tail, tail_max(self) - MARK_BYTES_MAX);
        size_t kept = head_max(self) - self->pending.size + tail.size;
        buffer_resize(&self->pending, 0); /* the front of a character whose end is cut */
        buffer_format(&self->pending, "\n[... %" PRId64 " bytes cut here (REFLEX_LOG_MB) ...]\n",
                      self->total - (int64_t)kept);
    }
    if (tail.size > 0)
        buffer_add(&self->pending, tail);
    logs_flush(self);
    if (self->pending.size > 0)
        self->emit(self->context, self->stream, buffer_bytes(&self->pending));
    buffer_free(&self->pending);
    buffer_free(&self->tail);
}
