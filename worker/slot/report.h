/* What a cell says over its channel. All of it is hostile, so all of it is bounded. No I/O. */
#pragma once
#include "base/vocabulary.h"
#include "proto/bounds.h"
#include "worker/channel.h"

typedef struct {
    int64_t output_bytes_max;
    bool expects_code; /* as the first frame */

    outcome_t outcome; /* as claimed */
    buffer_t code, output, error_type, error_message, traceback;
    buffer_t question; /* for the model, until the slot takes it */
    buffer_t warnings[WARNINGS_MAX];
    size_t warning_count;
    int64_t oversized_output_bytes;
    bool garbled;
    buffer_t unread;
} report_t;

void report_free(report_t *self);

/* False once there is no point in listening: it is garbled, or its output is too large. */
bool report_feed(report_t *self, bytes_t data);

/* Each text is made clean and cut to what the protocol carries. */
void report_warn(report_t *self, bytes_t warning);
/* Replaces the claim with a finding of ours. */
void report_overrule(report_t *self, outcome_t outcome, const char *error_type, const char *format,
                     ...) PRINTF(4);
