/* Prints what a run has printed. proto/logs.h fetches the chunks. */
#pragma once
#include <stdio.h>

#include "proto/logs.h"

/* Returns a cursor that tells the user if the fleet starts the run again. */
logs_cursor_t logs_watch(int64_t id, logs_visit_t *visit, void *context);

/* Writes a chunk. A terminal gets escapes in place of control characters, and a file or a pipe gets
 * the exact bytes. */
void logs_write(FILE *out, bytes_t chunk);
