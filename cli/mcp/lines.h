/* Reads and writes the lines of a conversation on two descriptors, and never blocks. A peer that
 * writes many requests before it reads an answer therefore cannot deadlock with us. The descriptors
 * may be shared with a shell, so they are not made non-blocking; each is polled before it is used.
 */
#pragma once
#include "base/bytes.h"

typedef struct lines lines_t;

lines_t *lines_new(int input_fd, int output_fd, size_t line_bytes_max);
void lines_destroy(lines_t **self_p);

typedef enum {
    LINES_NONE,     /* No whole line has come yet. */
    LINES_ONE,      /* `line` has the next line that is not blank. */
    LINES_TOO_LONG, /* `line` has the front of a line over the limit, whose rest is discarded. */
    LINES_END,
} lines_read_t;

lines_read_t lines_read(lines_t *self, buffer_t *line);

/* Queues a line, to which this adds the line's end. */
void lines_write(lines_t *self, bytes_t line);
/* Writes as much as the peer takes now. Returns a negative errno if the peer has gone. */
int lines_flush(lines_t *self);
/* Returns how many bytes are still queued. */
size_t lines_backlog(const lines_t *self);
/* Returns a descriptor that is readable when a backlog can be written. */
int lines_writable_fd(const lines_t *self);
