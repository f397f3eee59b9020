/* The thresholds that are in force for a bot. */
#pragma once
#include "store/db.h"

/* Its JSON lasts as long as the unit. */
typedef struct {
    json_t *values; /* as thresholds_resolve() gives them */
    json_t *set;    /* the layer of `reflex thresholds set`; or NULL */
    int64_t version;
    bool has_file;
    const char *warning; /* of a name or a value that looks mistyped; or NULL */
} in_force_t;

in_force_t bot_thresholds(db_t *db, bytes_t bot);
