/* The arithmetic of a reflex's trust score, from 0 to TRUST_MAX, and the rule that quarantines a
 * version after a streak of failures. These functions are pure. lib/store/ applies them in the
 * transaction that records a result. */
#pragma once
#include "base/vocabulary.h"

#define TRUST_MAX 100
#define TRUST_PERSON_DELTA 5 /* for a person's rating, or edit of an auto-generated version */
#define TRUST_PROMOTION_DELTA 15
#define TRUST_STREAK_MAX 3

/* Returns the change in trust for a run with this outcome, before clamping. 0 means that the run
 * does not score, and has no trust event. */
int trust_delta(outcome_t outcome);
/* Whether a run that raised this type of error is left unscored. A missing or failing model is not
 * the reflex's fault. */
bool trust_excuses(bytes_t error_type);

/* Returns the new score. It is clamped at every step, so a long good record cannot be saved up
 * against later failures. */
int trust_next(int score, int delta);

/* Returns a version's count of failures in a row, after a run that scored `delta`. */
int trust_streak_next(int streak, int delta);
bool trust_streak_quarantines(int streak, bool in_sandbox);
/* Whether to notify the admin. A verified version is not quarantined, so the admin is told instead,
 * once for each streak. */
bool trust_streak_notifies(int streak, bool is_verified);
