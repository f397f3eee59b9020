/* Which way a service is going, by its latest samples. */
#pragma once
#include "base/base.h"

#define TREND_SAMPLES 20

typedef struct {
    int64_t seconds; /* since it was taken; or, of a change, how long that took */
    int64_t calls, errors, restarts, memory_bytes;
} sample_t;

typedef struct {
    sample_t change; /* from the first to the last */
    bool is_storm;
    bool is_growing;
} trend_t;

/* The oldest comes first. */
trend_t trend_of(const sample_t *samples, size_t count);
