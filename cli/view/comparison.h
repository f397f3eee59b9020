/* Compares the results of the same runs in several environments, for `reflex sandbox run` with more
 * than one --env. Each environment is compared with the first. */
#pragma once
#include "cli/view/run.h"

typedef struct comparison comparison_t;

/* The runs must then be added in order: by reflex, then by environment, then by input. */
comparison_t *comparison_new(size_t environment_count, size_t input_count);
void comparison_destroy(comparison_t **self_p);

/* Returns how this run differs from the same run in the first environment, or NULL if it does not.
 * The text lasts until the next call. */
const char *comparison_add(comparison_t *self, const run_t *run);
void comparison_print(const comparison_t *self);
