#include "rules/trust.h"

static const int deltas[OUTCOME_COUNT] = {
    [OUTCOME_OK] = 10,      [OUTCOME_ERROR] = -25,     [OUTCOME_TIMEOUT] = -25,
    [OUTCOME_MEMORY] = -25, [OUTCOME_VIOLATION] = -25, [OUTCOME_CRASHED] = -25,
};

int trust_delta(outcome_t outcome)
{
    return deltas[outcome];
}

bool trust_excuses(bytes_t error_type)
{
    return bytes_is(error_type, "ModelError") || bytes_is(error_type, "SecretError");
}

int trust_next(int score, int delta)
{
    assert(score >= 0 && score <= TRUST_MAX);
    return MAX(0, MIN(score + delta, TRUST_MAX));
}

int trust_streak_next(int streak, int delta)
{
    return delta < 0 ? streak + 1 : 0;
}

bool trust_streak_quarantines(int streak, bool in_sandbox)
{
    return in_sandbox && streak >= TRUST_STREAK_MAX;
}

bool trust_streak_notifies(int streak, bool is_verified)
{
    return is_verified && streak == TRUST_STREAK_MAX;
}
