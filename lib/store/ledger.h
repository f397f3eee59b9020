/* The only writer of trust: events, scores, streaks and the quarantine that follows from them. */
#pragma once
#include "base/vocabulary.h"
#include "store/db.h"

typedef struct {
    int64_t version_id;
    int64_t job_id;
    outcome_t outcome;
} scored_run_t;

/* In the order given. Runs whose outcome does not score are passed over. */
void ledger_score_runs(db_t *db, const scored_run_t *runs, size_t count);

/* For a person's act on a version: "rating" or "edit". False if they have had that credit for it.
 */
bool ledger_credit(db_t *db, int64_t version_id, int64_t token_id, const char *cause);

void ledger_promote(db_t *db, int64_t version_id);
