/* What there is to report of one resident: how it stands, what it uses and what it has printed. No
 * I/O and no clock. */
#pragma once
#include "proto/wire.h"

/* Starts with its id. */
typedef struct {
    int64_t id;
    buffer_t standing; /* its agent's latest */
    bool is_ready;
    char *ended; /* why; or NULL */
    int64_t memory_bytes;
    double cpu_percent;
    bool has_news, has_sample;

    int64_t cpu_us, measured_ms, reports, samples, log_sequence;
    struct {
        buffer_t text;
        int64_t dropped;
    } logs[2];
} record_t;

void record_free(record_t *self);

/* Between two reports only the last RESIDENT_LOG_BYTES_MAX of a stream are kept. */
void record_add_log(record_t *self, int stream, bytes_t data);
void record_measure(record_t *self, int64_t cpu_us, int64_t memory_bytes, int64_t now_ms);

/* A map. With `for_sync` it takes the news: the logs, and any sample. */
void record_pack(record_t *self, bool for_sync, packer_t *out);
