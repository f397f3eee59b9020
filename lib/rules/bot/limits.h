/* Decides whether a change in a measure, such as ROI or the count of errors, breaches a bot's
 * threshold. Both the patch gate and a bot's health use it. It is pure. */
#pragma once
#include <jansson.h>

#include "base/base.h"

typedef enum {
    MEASURE_ROI,
    MEASURE_ERRORS,
    MEASURE_TEST_FAILURES,
    MEASURE_ENTROPY,
    MEASURE_COUNT,
} measure_t;

const char *measure_name(measure_t measure);

/* These convert a figure to and from JSON. NAN stands for a figure that is not known: it is null in
 * JSON, and it breaches no threshold. */
json_t *figure_to_json(double figure);
double figure_in(const json_t *object, const char *key);

/* Returns `after` - `before`, rounded to what decimal arithmetic would give. In binary, 0.9 - 1.0
 * is slightly more than -0.1, and would miss a threshold of -0.1. */
double limits_delta(double before, double after);

/* These keys are for the two limits that are settings of the fleet. The terms that a patch is
 * judged by hold them beside the bot's thresholds. */
#define LIMIT_ROI_REGRESSION "ROI_DROP_THRESHOLD"
#define LIMIT_ENTROPY_REGRESSION "ENTROPY_REGRESSION_THRESHOLD"

typedef struct {
    const char *key;
    measure_t measure;
    bool is_fleet_limit; /* true for a setting of the fleet, false for a bot's threshold */
    char words[160];     /* such as "roi changed by -0.2, and roi_drop is -0.1" */
} breach_t;

typedef struct {
    breach_t items[5];
    size_t count;
} breaches_t;

/* Checks each measure's change against the limits in `terms`, a JSON object by key. A limit that
 * `terms` lacks is not checked. */
breaches_t limits_check(const json_t *terms, const double delta[MEASURE_COUNT]);
