/* A bot's thresholds: their keys, what each may be, and which layer wins. Pure.
 *
 * A layer is a JSON object of the keys that it gives, with values that have been through here. */
#pragma once
#include <jansson.h>

#include "base/settings.h"
#include "base/text.h"

typedef struct threshold threshold_t;

/* In any letter case; or NULL. */
const threshold_t *threshold_find(const char *key);
void threshold_suggest(suggestion_t *suggestion);

/* Puts a value in `layer`. `given` is a string, or an array of them. */
int threshold_read(const threshold_t *self, const settings_t *settings, const json_t *given,
                   json_t *layer, fault_t *fault);

/* KEY=VALUE; or KEY= to take it out. A list may be written as JSON. */
int thresholds_assign(const settings_t *settings, const char *assignment, json_t *layer,
                      fault_t *fault);

/* Whether the settings that give thresholds can be used. */
int thresholds_check_settings(const settings_t *settings, fault_t *fault);

/* Any may be NULL. */
typedef struct {
    const json_t *file_default, *file_bot, *set;
} layers_t;

/* Every key with the value in force, and under `sources` the layer that gave it. */
json_t *thresholds_resolve(const settings_t *settings, layers_t layers);

/* A warning if those values are allowed but are unlikely to be meant; or NULL. */
const char *thresholds_doubt(const json_t *values);
