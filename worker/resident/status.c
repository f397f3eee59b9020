#include "worker/resident/status.h"

#include "base/text.h"
#include "base/vocabulary.h"
#include "proto/bounds.h"

/* The kernel counts CPU time in steps of 10 ms. */
#define MEASURE_MS_MIN 200

void status_free(resident_status_t *self)
{
    buffer_free(&self->standing);
    buffer_free(&self->logs[0].text);
    buffer_free(&self->logs[1].text);
    memory_free(&self->ended);
}

void status_add_log(resident_status_t *self, int stream, bytes_t data)
{
    buffer_t *text = &self->logs[stream == STREAM_STDERR].text;
    buffer_add(text, data);
    if (text->size > RESIDENT_LOG_BYTES_MAX) {
        size_t excess = text->size - text_tail(buffer_bytes(text), RESIDENT_LOG_BYTES_MAX).size;
        buffer_drop_front(text, excess);
        self->logs[stream == STREAM_STDERR].dropped += (int64_t)excess;
    }
    self->has_news = true;
}

void status_measure(resident_status_t *self, int64_t cpu_us, int64_t memory_bytes, int64_t now_ms)
{
    self->memory_bytes = memory_bytes;
    if (now_ms - self->measured_ms < MEASURE_MS_MIN)
        return;
    self->cpu_percent =
        (double)MAX(cpu_us - self->cpu_us, 0) / 10 / (double)(now_ms - self->measured_ms);
    self->cpu_us = cpu_us;
    self->measured_ms = now_ms;
}

static void take_log(resident_status_t *self, int stream, packer_t *out)
{
    __typeof__(&self->logs[0]) log = &self->logs[stream == STREAM_STDERR];
    bytes_t whole = text_head(buffer_bytes(&log->text), SIZE_MAX);
    if (whole.size == 0)
        return;
    CLEANUP(buffer_free) buffer_t text = {0};
    if (log->dropped)
        buffer_format(&text, "\n[%" PRId64 " bytes left out]\n", log->dropped);
    buffer_add(&text, whole);
    pack_map(out, NULL);
    pack_int(out, "sequence", ++self->log_sequence);
    pack_int(out, "stream", stream);
    pack_binary(out, "text", buffer_bytes(&text));
    pack_end(out);
    log->dropped = 0;
    buffer_drop_front(&log->text, whole.size);
    if (log->text.size == 0)
        buffer_free(&log->text);
}

void status_pack(resident_status_t *self, bool for_sync, packer_t *out)
{
    pack_map(out, NULL);
    pack_int(out, "resident", self->id);
    pack_int(out, "number", ++self->reports);
    pack_binary(out, "standing", buffer_bytes(&self->standing));
    pack_int(out, "memory_bytes", self->memory_bytes);
    pack_real(out, "cpu_percent", self->cpu_percent);
    pack_bool(out, "is_ready", self->is_ready);
    pack_string(out, "ended", self->ended);
    pack_int(out, "parting", self->parting);
    pack_int(out, "state_pieces", self->state_pieces);
    if (for_sync) {
        pack_int(out, "sample", self->has_sample ? ++self->samples : 0);
        pack_array(out, "logs");
        take_log(self, STREAM_STDOUT, out);
        take_log(self, STREAM_STDERR, out);
        pack_end(out);
        self->has_news = self->has_sample = false;
    }
    pack_end(out);
}
