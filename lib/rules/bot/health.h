/* Tracks a bot's health. Each reading that the bot reports is compared with its baseline, a moving
 * average of its earlier readings, and the change is checked against its thresholds. It is pure.
 * broker/ops/bot.c calls it and stores the result. */
#pragma once
#include "base/bytes.h"
#include "rules/bot/limits.h"

/* Returns the bot's health after `reading`. `health` is the previous result, or NULL.
 *
 * The result is {reading, before, delta, baseline, breaches, breached}. `before` is the baseline
 * that the reading was compared with, and `baseline` is the new one. `breached` maps each measure
 * that is in breach to its threshold's key, and `breaches` lists those keys. A measure that is NAN
 * in `reading` keeps its baseline and any breach. A description of each breach that has just begun
 * is appended to `new_breaches`. */
json_t *health_next(const json_t *health, const json_t *thresholds,
                    const double reading[MEASURE_COUNT], buffer_t *new_breaches);
