/* Reading a run's logs by cursor. */
#pragma once
#include "proto/client.h"

typedef void logs_visit_t(void *context, int stream, bytes_t chunk);

/* Starts with the first three or four. */
typedef struct logs_cursor {
    int64_t id;
    logs_visit_t *visit;
    void *context;
    /* What has been read was of an attempt that the fleet gave up. */
    void (*on_restart)(const struct logs_cursor *cursor);
    int64_t attempt, sequence;
    bool at_end; /* the run has finished, and all has been read */
} logs_cursor_t;

/* The arguments of run.logs, into a map that is open; and taking its reply. */
void logs_pack(const logs_cursor_t *cursor, packer_t *out);
int logs_take_page(logs_cursor_t *cursor, wire_t *page);

/* Both of those, waiting up to `wait_ms`. Like the second, returns the number of chunks. */
int logs_step(client_t *client, logs_cursor_t *cursor, int64_t wait_ms, fault_t *fault);

/* What is stored so far or, with `follow`, everything until the run ends. */
int logs_read(client_t *client, logs_cursor_t cursor, bool follow, fault_t *fault);
