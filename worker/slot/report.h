/* Collects the frames that a cell sends over its channel: its output, its error, its warnings and
 * the outcome that it claims. The job controls all of these, so each is bounded. The slot's thread
 * feeds it, and it does no I/O. */
#pragma once
#include "base/vocabulary.h"
#include "proto/bounds.h"
#include "worker/channel.h"

typedef struct {
    int64_t output_bytes_max;
    bool expects_code; /* The first frame may be bytecode. */

    outcome_t outcome; /* The cell's claim, until outcome_decide() has judged it. */
    buffer_t code, output, error_type, error_message, traceback;
    buffer_t question; /* A question for the model, until the slot takes it. */
    buffer_t warnings[WARNINGS_MAX];
    size_t warning_count;
    int64_t oversized_output_bytes;
    bool garbled;
    buffer_t unread;
} report_t;

void report_free(report_t *self);

/* Returns false once there is no point in reading on, because the report is garbled or its output
 * is too large. */
bool report_feed(report_t *self, bytes_t data);

/* Adds a warning. Every text in a report is made valid UTF-8, and cut to what the protocol
 * carries. */
void report_warn(report_t *self, bytes_t warning);
/* Replaces the cell's claim with the worker's own finding. */
void report_overrule(report_t *self, outcome_t outcome, const char *error_type, const char *format,
                     ...) PRINTF(4);
