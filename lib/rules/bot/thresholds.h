/* A bot's thresholds: the settings, such as `roi_drop` and `test_command`, by which its patches are
 * judged. This module has the table of keys, checks their values, and works out which value is in
 * force. It is pure.
 *
 * Values come in layers, each a JSON object of checked values. From weakest to strongest, the
 * layers are the built-in defaults, the `default` section of the thresholds file, the fleet's
 * settings, the file's section for the bot, and what `reflex thresholds set` gave. */
#pragma once
#include <jansson.h>

#include "base/settings.h"
#include "base/text.h"

typedef struct threshold threshold_t;

/* Finds a threshold by its key, in any letter case. Returns NULL if there is none. */
const threshold_t *threshold_find(const char *key);
/* Offers every key to `suggestion`. */
void threshold_suggest(suggestion_t *suggestion);

/* Checks and converts `given`, a string or an array of strings, and puts the value in `layer`. */
int threshold_read(const threshold_t *self, const settings_t *settings, const json_t *given,
                   json_t *layer, fault_t *fault);

/* Applies "KEY=VALUE" to `layer`. "KEY=" removes the key. A list may be written as JSON. */
int thresholds_assign(const settings_t *settings, const char *assignment, json_t *layer,
                      fault_t *fault);

/* Checks those of the fleet's settings that give a threshold. The broker calls this as it
 * starts. */
int thresholds_check_settings(const settings_t *settings, fault_t *fault);

/* The layers that are stored in the database. Any of them may be NULL. */
typedef struct {
    const json_t *file_default, *file_bot, *set;
} layers_t;

/* Returns an object that has every key with its value in force. Its member `sources` names the
 * layer that gave each value. */
json_t *thresholds_resolve(const settings_t *settings, layers_t layers);

/* Whether nobody has set this key in `values`, which thresholds_resolve() has given. */
bool thresholds_is_built_in(const json_t *values, const char *key);

/* Whether two results of thresholds_resolve() hold a bot to the same thresholds. */
bool thresholds_act_alike(const json_t *one, const json_t *other);

/* Returns a warning if the values in force are allowed but are unlikely to be meant, or else
 * NULL. */
const char *thresholds_warning(const json_t *values);
