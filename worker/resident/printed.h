/* Keeps the end of what a call to a box has printed so far. The agent gives a call's whole output
 * with its answer, so this is what the caller gets only if the box ends first. The resident's
 * thread uses it, and it does no I/O. */
#pragma once
#include "base/bytes.h"

/* This much of each stream is kept. However it is escaped, the JSON of both fits in one message. */
#define PRINTED_BYTES_MAX (32 * KIB)

/* Starts as {0}. */
typedef struct {
    struct {
        buffer_t tail;
        int64_t dropped;
    } streams[2];
} printed_t;

void printed_free(printed_t *self);
void printed_add(printed_t *self, int stream, bytes_t data);
/* Appends {"stdout": ..., "stderr": ...}; or nothing, if nothing was printed. */
void printed_add_json(const printed_t *self, buffer_t *out);
