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
} resident_status_t;

void status_free(resident_status_t *self);

/* Between two reports only the last RESIDENT_LOG_BYTES_MAX of a stream are kept. */
void status_add_log(resident_status_t *self, int stream, bytes_t data);
void status_measure(resident_status_t *self, int64_t cpu_us, int64_t memory_bytes, int64_t now_ms);

/* A map. With `for_sync` it takes the news: the logs, and any sample. */
void status_pack(resident_status_t *self, bool for_sync, packer_t *out);
