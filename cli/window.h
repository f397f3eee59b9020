/* Reads any part of a file that an argument names, while holding only that part in memory. inputs.c
 * uses it, so that a file of inputs may have any size.
 *
 * A pipe can be read only once, so a long one is first copied to a temporary file with no name. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

typedef struct window window_t;

/* Opens `path`, where "-" is standard input. The string must outlive the window. */
int window_open(const char *path, window_t **ret_window, fault_t *fault);
void window_destroy(window_t **self_p);

/* Gives the bytes from `offset` on: at least `size_min` of them, unless the file ends sooner. They
 * last until the next call. */
int window_read(window_t *self, int64_t offset, size_t size_min, bytes_t *ret_bytes,
                fault_t *fault);
