/* Reading a run's logs by cursor. */
#pragma once
#include <stdio.h>

#include "proto/client.h"

typedef void logs_visit_t(void *context, int stream, bytes_t chunk);

/* Starts with the first three. */
typedef struct {
    int64_t id;
    logs_visit_t *visit;
    void *context;
    int64_t attempt, sequence;
    bool at_end; /* the run has finished, and all has been read */
} logs_cursor_t;

/* One page, waiting up to `wait_ms` for it. Returns its number of chunks. */
int logs_step(client_t *client, logs_cursor_t *cursor, int64_t wait_ms, fault_t *fault);

/* What is stored so far or, with `follow`, everything until the run ends. */
int logs_read(client_t *client, int64_t id, bool follow, logs_visit_t *visit, void *context,
              fault_t *fault);

/* Escaped for a terminal; into a file or a pipe, exactly as it was printed. */
void logs_write(FILE *out, bytes_t chunk);
