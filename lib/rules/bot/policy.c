#include "rules/bot/policy.h"

#include <math.h>

double policy_reward(bool accepted, double roi_delta)
{
    return (accepted ? 1 : -1) + (isnan(roi_delta) ? 0 : roi_delta / (1 + fabs(roi_delta)));
}

double policy_value(const json_t *table, const char *state, const char *strategy)
{
    json_t *values = json_object_get(table, strategy), *value = json_object_get(values, state);
    if (value)
        return json_number_value(value);
    double mean = 0;
    const char *other;
    json_object_foreach (values, other, value)
        mean += json_number_value(value) / (double)json_object_size(values);
    return mean;
}

double policy_learn(const settings_t *settings, json_t *table, const char *state,
                    const char *strategy, double reward, const char *next_state)
{
    if (!json_object_get(table, strategy))
        json_object_set_new(table, strategy, json_object());
    double best_next = -INFINITY, value = policy_value(table, state, strategy);
    const char *each;
    const json_t *unused;
    json_object_foreach (table, each, unused)
        best_next = fmax(best_next, policy_value(table, next_state, each));
    value += settings->policy_alpha * (reward + settings->policy_gamma * best_next - value);
    json_object_set_new(json_object_get(table, strategy), state, json_real(value));
    return value;
}

/* Returns a strategy's weight in the random choice. `gap` is how far its value is below the
 * best. */
static double weight_of(const settings_t *settings, double gap, bool at_random)
{
    if (string_is(settings->policy_exploration, SOFTMAX))
        return exp(-gap / settings->policy_temperature);
    return at_random || gap == 0;
}

choice_t policy_choose(const settings_t *settings, const double *values, size_t count,
                       const double draws[2])
{
    assert(count > 0);
    bool at_random = draws[0] < settings->policy_epsilon;
    double best = values[0], total = 0;
    for (size_t i = 0; i < count; i++)
        best = fmax(best, values[i]);
    for (size_t i = 0; i < count; i++)
        total += weight_of(settings, best - values[i], at_random);

    size_t chosen = 0;
    double left = draws[1] * total;
    for (size_t i = 0; i < count && left >= 0; i++) {
        double weight = weight_of(settings, best - values[i], at_random);
        chosen = weight > 0 ? i : chosen;
        left -= weight;
    }
    return (choice_t){chosen, values[chosen] < best};
}
