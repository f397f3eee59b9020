#include "rules/bot/health.h"

#include <math.h>

/* The weight of a new reading in the exponential moving average. */
#define WEIGHT 0.1

json_t *health_next(const json_t *health, const json_t *thresholds,
                    const double reading[MEASURE_COUNT], buffer_t *new_breaches)
{
    json_t *next = json_pack("{s:{}, s:{}, s:{}, s:{}, s:[], s:{}}", "reading", "before", "delta",
                             "baseline", "breaches", "breached");
    json_t *was_breached = json_object_get(health, "breached"),
           *breached = json_object_get(next, "breached");
    double delta[MEASURE_COUNT] = {[MEASURE_ENTROPY] = NAN};
    for (measure_t measure = 0; measure < MEASURE_ENTROPY; measure++) {
        const char *name = measure_name(measure);
        double before = figure_in(json_object_get(health, "baseline"), name),
               now = reading[measure];
        double baseline = isnan(before) ? now
                          : isnan(now)  ? before
                                        : before + WEIGHT * (now - before);
        delta[measure] = limits_delta(before, now);
        json_object_set_new(json_object_get(next, "reading"), name, figure_to_json(now));
        json_object_set_new(json_object_get(next, "before"), name, figure_to_json(before));
        json_object_set_new(json_object_get(next, "delta"), name, figure_to_json(delta[measure]));
        json_object_set_new(json_object_get(next, "baseline"), name, figure_to_json(baseline));
        if (isnan(now) && json_object_get(was_breached, name))
            json_object_set(breached, name, json_object_get(was_breached, name));
    }

    breaches_t breaches = limits_check(thresholds, delta);
    for (const breach_t *breach = breaches.items; breach < breaches.items + breaches.count;
         breach++) {
        json_object_set_new(breached, measure_name(breach->measure), json_string(breach->key));
        if (!json_object_get(was_breached, measure_name(breach->measure)))
            buffer_join(new_breaches, "; ", bytes_of(breach->words));
    }
    const char *name;
    json_t *key;
    json_object_foreach (breached, name, key)
        json_array_append(json_object_get(next, "breaches"), key);
    return next;
}
