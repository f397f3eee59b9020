/* A run's logs, as people see them. */
#pragma once
#include <stdio.h>

#include "proto/logs.h"

/* One that says so when the run starts again. */
logs_cursor_t logs_watch(int64_t id, logs_visit_t *visit, void *context);

/* Escaped for a terminal; into a file or a pipe, exactly as it was printed. */
void logs_write(FILE *out, bytes_t chunk);
