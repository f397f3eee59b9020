/* Gathers from the database all that the stages judge by. */
#pragma once
#include "rules/stage.h"
#include "store/db.h"

/* Most of what these fill lasts as long as the unit. The first reads and compares outputs, which
 * can take long; since finished jobs never change, it needs no lock. */
void dossier_load_trials(dossier_t *self, db_t *db, int64_t promotion_id);
/* The rest. `promotion` is a row of promotion_dossier.sql. */
void dossier_load(dossier_t *self, db_t *db, row_t promotion);
void dossier_free(dossier_t *self);
