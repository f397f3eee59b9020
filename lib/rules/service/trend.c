#include "rules/service/trend.h"

#define STORM_RESTARTS 5
#define SPANS 5
#define GROWTH_BYTES_MIN (8 * MIB)
#define GROWTH_ONE_PART_IN 5

/* Splits the samples into spans and compares the lowest figure of each. Those must rise from every
 * span to the next, so neither a single step up nor a sawtooth counts as growth. */
static bool is_growing(const sample_t *samples, size_t count)
{
    if (count < TREND_SAMPLES)
        return false;
    int64_t floors[SPANS];
    for (size_t span = 0; span < SPANS; span++) {
        floors[span] = INT64_MAX;
        for (size_t i = span * count / SPANS; i < (span + 1) * count / SPANS; i++)
            floors[span] = MIN(floors[span], samples[i].memory_bytes);
    }
    int64_t growth = floors[SPANS - 1] - floors[0];
    bool is_steady = growth >= MAX(GROWTH_BYTES_MIN, floors[0] / GROWTH_ONE_PART_IN);
    for (size_t span = 1; span < SPANS; span++)
        is_steady &= floors[span] - floors[span - 1] > growth / (4 * (int64_t)SPANS);
    return is_steady;
}

trend_t trend_of(const sample_t *samples, size_t count)
{
    if (count == 0)
        return (trend_t){0};
    sample_t first = samples[0], last = samples[count - 1];
    sample_t change = {first.seconds - last.seconds, last.calls - first.calls,
                       last.errors - first.errors, last.restarts - first.restarts,
                       last.memory_bytes - first.memory_bytes};
    return (trend_t){change, change.restarts >= STORM_RESTARTS, is_growing(samples, count)};
}
