/* Asks the model for a promotion's summary, and for edge cases. */
#pragma once
#include "store/db.h"

/* Asks the first time. Returns whether the model is done, and then gives the cases, which are
 * absent if they were left out. `promotion` is a row of promotion_dossier.sql. */
int consultation_hold(db_t *db, row_t promotion, bool is_forced, bytes_t *ret_cases,
                      fault_t *fault);
