/* Cuts one stream of a job's output to its limit, and into chunks for the dispatcher. The slot's
 * thread feeds it, and it does no I/O.
 *
 * * The first half of the limit is passed on as it comes. Of the rest only the end is kept, and
 * that is passed on last, after a mark if anything fell between. No chunk splits a character. */
#pragma once
#include "worker/secrets/mask.h"

typedef struct {
    int64_t bytes_max;
    void (*emit)(void *context, int stream, bytes_t chunk);
    void *context;
    int stream;
    mask_stream_t secrets; /* The output goes through this first, so that no cut splits a secret. */

    int64_t total;
    buffer_t pending, tail;
} logs_t;

void logs_add(logs_t *self, bytes_t data);
/* Passes on what has gathered of the first half. */
void logs_flush(logs_t *self);
/* Passes on all the rest, and frees it. */
void logs_finish(logs_t *self);
