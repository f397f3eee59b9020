/* Gathers from the database what a promotion's stages know of its version. */
#pragma once
#include "rules/promotion/facts.h"
#include "store/db.h"

/* `promotion` is a row of promotion_facts.sql. What only a stage that has its verdict would use is
 * left out. The facts last as long as the unit. */
promotion_facts_t promotion_facts_load(db_t *db, row_t promotion, const stored_verdict_t *verdicts);

/* Adds `evidence_files`, which only a step that orders an evidence job needs. */
int promotion_facts_load_evidence_files(promotion_facts_t *self, db_t *db, row_t promotion,
                                        fault_t *fault);

/* Adds the facts of the stage `replay`. */
int promotion_facts_load_replay(promotion_facts_t *self, db_t *db, row_t promotion, fault_t *fault);
