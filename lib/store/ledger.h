/* The ledger of trust, and its only writer. Each function appends events to a reflex's history and
 * updates its score by rules/trust.h, in the caller's transaction. A streak of failures also
 * quarantines the version, or notifies the admin if the version is verified. A failure of a
 * version on probation is passed on to probation.h. */
#pragma once
#include "base/vocabulary.h"
#include "store/db.h"

typedef struct {
    int64_t version_id;
    int64_t job_id;
    outcome_t outcome;
} scored_run_t;

/* Scores finished runs in the order given. It passes over a run whose outcome does not change
 * trust. */
void ledger_score_runs(db_t *db, const scored_run_t *runs, size_t count);

/* Credits a version for what a person has done, where `cause` is "rating" or "edit". Returns false
 * if that person has given the version that credit before. */
bool ledger_credit(db_t *db, int64_t version_id, int64_t token_id, const char *cause);

/* Credits a version for its promotion. */
void ledger_promote(db_t *db, int64_t version_id);
