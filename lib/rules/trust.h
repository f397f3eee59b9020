/* How trust moves, and when a version is quarantined. Pure. */
#pragma once
#include "base/vocabulary.h"

#define TRUST_MAX 100
#define TRUST_RATING_DELTA 5
#define TRUST_STREAK_MAX 3

/* The nominal change for a run. 0 means that the run does not score and has no event. */
int trust_delta(outcome_t outcome);

/* Clamped at every step, so a long good record cannot be banked against later failures. */
int trust_next(int score, int delta);

/* A version's count of failures in a row, after a scoring run. */
int trust_streak_next(int streak, int delta);
bool trust_streak_quarantines(int streak, bool in_sandbox);
