/* How the same runs differ between environments. */
#pragma once
#include "cli/view/run.h"

typedef struct comparison comparison_t;

/* The runs come by reflex, then by environment, then by input. */
comparison_t *comparison_new(size_t environment_count, size_t input_count);
void comparison_destroy(comparison_t **self_p);

/* How this run differs from the same one in the first environment, or NULL. That lasts until the
 * next call. */
const char *comparison_add(comparison_t *self, const run_t *run);
void comparison_print(const comparison_t *self);
