#include "rules/bot/limits.h"

#include <math.h>

/* A double holds nearly 16 significant digits. The last two are ignored, because averaging leaves
 * rounding errors there. */
#define DIGITS 14

static const struct {
    const char *key;
    measure_t measure;
    enum {
        AT_OR_BELOW,
        AT_OR_ABOVE,
        ABOVE
    } breach;
    bool is_fleet_limit;
} limits[] = {
    {"roi_drop", MEASURE_ROI, AT_OR_BELOW},
    {"error_increase", MEASURE_ERRORS, AT_OR_ABOVE},
    {"test_failure_increase", MEASURE_TEST_FAILURES, ABOVE},
    {LIMIT_ROI_REGRESSION, MEASURE_ROI, AT_OR_BELOW, true},
    {LIMIT_ENTROPY_REGRESSION, MEASURE_ENTROPY, AT_OR_BELOW, true},
};
static_assert(ARRAY_LEN(limits) == ARRAY_LEN(((breaches_t *)0)->items), "room for each");

const char *measure_name(measure_t measure)
{
    static const char *const names[MEASURE_COUNT] = {"roi", "errors", "test_failures", "entropy"};
    return names[measure];
}

json_t *figure_to_json(double figure)
{
    if (!isfinite(figure))
        return json_null();
    return fabs(figure) < 1e15 && figure == trunc(figure) ? json_integer((json_int_t)figure)
                                                          : json_real(figure);
}

double figure_in(const json_t *object, const char *key)
{
    const json_t *figure = json_object_get(object, key);
    return json_is_number(figure) ? json_number_value(figure) : NAN;
}

double limits_delta(double before, double after)
{
    double delta = after - before;
    if (delta == 0 || !isfinite(delta))
        return delta;
    /* Subtraction cancels the leading digits that the two numbers share, while the rounding error
     * stays the size of the larger number's last digit. So fewer digits of the difference can be
     * trusted. */
    int digits =
        DIGITS - (int)(floor(log10(fmax(fabs(before), fabs(after)))) - floor(log10(fabs(delta))));
    char text[32];
    snprintf(text, sizeof(text), "%.*e", MAX(MIN(digits, DIGITS), 1) - 1, delta);
    return digits < 1 ? 0 : strtod(text, NULL);
}

breaches_t limits_check(const json_t *terms, const double delta[MEASURE_COUNT])
{
    breaches_t found = {0};
    for (size_t i = 0; i < ARRAY_LEN(limits); i++) {
        double change = delta[limits[i].measure], limit = figure_in(terms, limits[i].key);
        if (!(limits[i].breach == AT_OR_BELOW   ? change <= limit
              : limits[i].breach == AT_OR_ABOVE ? change >= limit
                                                : change > limit))
            continue;
        breach_t *breach = &found.items[found.count++];
        *breach = (breach_t){limits[i].key, limits[i].measure, limits[i].is_fleet_limit};
        snprintf(breach->words, sizeof(breach->words), "%s changed by %+.10g, and %s is %.10g",
                 measure_name(breach->measure), change, breach->key, limit);
    }
    return found;
}
