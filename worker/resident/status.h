/* What the worker reports of one resident: its state, what it uses and what it has printed. The
 * resident's thread keeps it. This module has no I/O and no clock. */
#pragma once
#include "base/vocabulary.h"
#include "proto/wire.h"

/* Starts as {id}. */
typedef struct {
    int64_t id;
    /* The agent's latest FRAME_STANDING: its counts of calls and errors, as JSON. */
    buffer_t standing;
    bool is_ready;
    char *ended; /* Why the resident has ended, or NULL. */
    parting_t parting;
    int64_t state_pieces; /* A service that has left has saved its state in this many pieces. */
    int64_t memory_bytes;
    double cpu_percent;
    bool has_news, has_sample;

    int64_t cpu_us, measured_ms, reports, samples, log_sequence;
    struct {
        buffer_t text;
        int64_t dropped;
    } logs[2];
} resident_status_t;

void status_free(resident_status_t *self);

/* Between two reports only the last RESIDENT_LOG_BYTES_MAX of a stream are kept. */
void status_add_log(resident_status_t *self, int stream, bytes_t data);
void status_measure(resident_status_t *self, int64_t cpu_us, int64_t memory_bytes, int64_t now_ms);

/* Packs the status as a map. With `for_sync` it adds the logs and any new sample, and clears
 * them. */
void status_pack(resident_status_t *self, bool for_sync, packer_t *out);
