/* What changed between two versions of a reflex, as a unified diff by libgit2. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

typedef struct {
    bytes_t version; /* absent for no file */
    bytes_t source;
} diff_side_t;

/* Appends nothing if they are the same. */
int diff_make(bytes_t name, diff_side_t from, diff_side_t to, buffer_t *out, fault_t *fault);
