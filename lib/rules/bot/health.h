/* A bot's health: each reading against a moving average of those before it. Pure. */
#pragma once
#include "base/bytes.h"
#include "rules/bot/limits.h"

/* `health` is what this last returned, or NULL. Returns {reading, before, delta, baseline,
 * breaches, breached}: `before` is the baseline that the reading was held against, and `breached`
 * has the key of each measure that is in breach. A measure that the reading lacks stays as it was.
 * `new_breaches` gets words for each breach that is new. */
json_t *health_next(const json_t *health, const json_t *thresholds,
                    const double reading[MEASURE_COUNT], buffer_t *new_breaches);
