/* Whether a change is past a threshold. Pure. */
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

/* NAN is a figure that is not known. It is JSON's null, and breaches nothing. */
json_t *figure_to_json(double figure);
double figure_in(const json_t *object, const char *key);

/* As it would come out on paper: 0.9 less 1.0 is -0.1, which in binary it is not. */
double limits_delta(double before, double after);

/* Those of the two settings, which a patch's terms have beside its thresholds. */
#define LIMIT_ROI_REGRESSION "ROI_DROP_THRESHOLD"
#define LIMIT_ENTROPY_REGRESSION "ENTROPY_REGRESSION_THRESHOLD"

typedef struct {
    const char *key;
    measure_t measure;
    bool is_regression; /* by a setting of the fleet, and not a threshold of the bot */
    char words[160];    /* such as "roi changed by -0.2, and roi_drop is -0.1" */
} breach_t;

typedef struct {
    breach_t items[5];
    size_t count;
} breaches_t;

/* Against those limits that `terms` has. */
breaches_t limits_check(const json_t *terms, const double delta[MEASURE_COUNT]);
