/* Gathers from the database all that the stages judge by. */
#pragma once
#include "rules/stage.h"
#include "store/db.h"

/* `promotion` is a row of promotion_dossier.sql. Most of what this fills lasts as long as the unit.
 */
void dossier_load(dossier_t *self, db_t *db, row_t promotion);
void dossier_free(dossier_t *self);
