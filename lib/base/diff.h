/* Makes a unified diff between two versions of a reflex, with libgit2. The `reflex` command and the
 * gateway call it once they have fetched both sources. */
#pragma once
#include "base/source_files.h"

typedef struct {
    bytes_t version; /* The label is absent if this side has no file. */
    const source_bundle_t *content;
} diff_side_t;

/* Appends the diff of the reflex `name` to `out`, and of its files, or nothing if they are the
 * same. */
int diff_make(bytes_t name, diff_side_t from, diff_side_t to, buffer_t *out, fault_t *fault);
