/* Finds two warning signs in a service's latest samples: a storm of restarts, and memory that keeps
 * growing. It is pure. lib/store/resident.c reads the samples and calls it. */
#pragma once
#include "base/base.h"

#define TREND_SAMPLES 20

typedef struct {
    int64_t seconds; /* the sample's age; in `change`, the time that the change took */
    int64_t calls, errors, restarts, memory_bytes;
} sample_t;

typedef struct {
    sample_t change; /* the difference between the first sample and the last */
    bool is_storm;
    bool is_growing;
} trend_t;

/* The samples are in order, oldest first. Growth is reported only when there are TREND_SAMPLES of
 * them. */
trend_t trend_of(const sample_t *samples, size_t count);
