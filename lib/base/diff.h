/* Makes a unified diff between two versions of a reflex, with libgit2. The `reflex` command and the
 * gateway call it once they have fetched both sources. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

typedef struct {
    bytes_t version; /* The label is absent if this side has no file. */
    bytes_t source;
} diff_side_t;

/* Appends the diff of the reflex `name` to `out`, or nothing if the two sources are the same. */
int diff_make(bytes_t name, diff_side_t from, diff_side_t to, buffer_t *out, fault_t *fault);
