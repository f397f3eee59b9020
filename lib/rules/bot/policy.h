/* Suggests which strategy a bot should try next, and learns from its patches' verdicts, by tabular
 * Q-learning. These functions are pure: the caller loads and stores the table, and supplies the
 * random numbers. */
#pragma once
#include <jansson.h>

#include "base/settings.h"

/* Returns +1 for an accepted patch and -1 for any other, plus a term between -1 and 1 for the
 * change in ROI, which is NAN if unknown. So an accepted patch is always worth more than one that
 * is not. */
double policy_reward(bool accepted, double roi_delta);

/* Returns a strategy's value in `state`. A bot's table is {STRATEGY: {STATE: value}}. A strategy
 * that has not been tried in this state gets its mean value in the other states, or 0 if it has
 * never been tried. */
double policy_value(const json_t *table, const char *state, const char *strategy);

/* Updates the table, and returns the strategy's new value in `state`. */
double policy_learn(const settings_t *settings, json_t *table, const char *state,
                    const char *strategy, double reward, const char *next_state);

typedef struct {
    size_t index;
    bool explored; /* The chosen strategy did not have the highest value. */
} choice_t;

/* Chooses among `count` strategies that have these values. `draws` are two random numbers, uniform
 * in [0, 1): the first decides whether to explore, and the second picks the strategy. */
choice_t policy_choose(const settings_t *settings, const double *values, size_t count,
                       const double draws[2]);
