/* Reads the thresholds that are in force for a bot, for the broker's handlers and for the patch
 * gate. rules/bot/thresholds.h combines the layers that this module fetches. */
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
