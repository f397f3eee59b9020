/* Reads a run's output from the broker a page at a time, with run.logs. A cursor remembers how far
 * the reading has come, and calls back with each chunk. The command and the gateway use it. */
#pragma once
#include "proto/client.h"

typedef void logs_visit_t(void *context, int stream, bytes_t chunk);

/* The caller sets `id`, `visit`, `context` and optionally `on_restart`, and zeroes the rest. */
typedef struct logs_cursor {
    int64_t id;
    logs_visit_t *visit;
    void *context;
    /* This is called when the run has started again, so the output read so far was from an
     * abandoned attempt. */
    void (*on_restart)(const struct logs_cursor *cursor);
    int64_t attempt, sequence;
    bool at_end; /* the run has finished, and all has been read */
} logs_cursor_t;

/* These two are for a caller that sends the request itself. logs_pack() adds the arguments of
 * run.logs to an open map. logs_take_page() visits the chunks in the reply, and returns how many
 * there were. */
void logs_pack(const logs_cursor_t *cursor, packer_t *out);
int logs_take_page(logs_cursor_t *cursor, wire_t *page);

/* Requests and visits one page, waiting up to `wait_ms` for output. Returns the number of
 * chunks. */
int logs_step(client_t *client, logs_cursor_t *cursor, int64_t wait_ms, fault_t *fault);

/* Visits all the output that is stored so far or, with `follow`, all output until the run ends. */
int logs_read(client_t *client, logs_cursor_t cursor, bool follow, fault_t *fault);
