/* A promotion asks the model two questions: for a summary of the change, and for edge cases to try.
 * The flow waits while either is unanswered. */
#pragma once
#include "store/db.h"

/* Asks the questions if they have not been asked. Returns 1 once the model is done, and then gives
 * the edge cases, which are absent if there was no answer. Returns 0 until then. `promotion` is a
 * row of promotion_facts.sql. */
int consultation_hold(db_t *db, row_t promotion, bool is_forced, bytes_t *ret_cases,
                      fault_t *fault);
