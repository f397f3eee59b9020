/* Reads the thresholds that are in force for a bot, and stores what its policy learns.
 * rules/bot/thresholds.h combines the layers that this module fetches, and rules/bot/policy.h does
 * the learning. */
#pragma once
#include "store/db.h"

/* The JSON and the warning last as long as the unit. */
typedef struct {
    json_t *values; /* as thresholds_resolve() gives them */
    json_t *set;    /* the layer that `reflex thresholds set` has made, or NULL */
    int64_t version;
    bool has_file;
    const char *warning; /* about a name or a value that looks mistyped, or NULL */
} in_force_t;

in_force_t bot_thresholds(db_t *db, bytes_t bot);
/* As bot_thresholds(), with the fleet's settings that a patch is also judged by. */
in_force_t bot_patch_terms(db_t *db, bytes_t bot);
/* Returns the threshold `labels` of these values, as the needs of a job's owner. */
bytes_t bot_labels(db_t *db, const json_t *values);

/* Makes `verdict` the bot's last, and lets the strategy of the patch learn from it unless it is
 * `awaiting_approval`. `patch` is a row of patch_facts.sql. The bot is locked from then on, which
 * puts the updates of its policy in order. */
void bot_learn(db_t *db, row_t patch, const char *verdict, double roi_delta);
