/* Which strategy to try next, by tabular Q-learning. Pure: randomness comes as arguments. */
#pragma once
#include <jansson.h>

#include "base/settings.h"

/* +1 or -1, and up to as much again, either way, for the change in ROI (NAN if unknown). So any
 * accepted patch is worth more than any other. */
double policy_reward(bool accepted, double roi_delta);

/* A bot's table is {STRATEGY: {STATE: value}}. A strategy that it has not tried in this state is
 * taken to be worth its mean in the others, or 0. */
double policy_value(const json_t *table, const char *state, const char *strategy);

/* Updates the table, and returns the strategy's new value in `state`. */
double policy_learn(const settings_t *settings, json_t *table, const char *state,
                    const char *strategy, double reward, const char *next_state);

typedef struct {
    size_t index;
    bool explored; /* it was not one of the best */
} choice_t;

/* Among `count` strategies with these values. `draws` are uniform in [0, 1). */
choice_t policy_choose(const settings_t *settings, const double *values, size_t count,
                       const double draws[2]);
