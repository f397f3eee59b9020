/* Decides whether a service starts again by itself, once one of its starts has ended. It is pure.
 * lib/store/resident.c gives it the facts, and applies the decision. */
#pragma once
#include "base/vocabulary.h"

/* A *setback* is a start that lost its worker, or one that the fleet made and that never ran. The
 * fleet cannot tell whether a service has killed its worker, so it allows this many in a row. */
#define RECOVERY_SETBACKS_MAX 5
/* A start that lasts this long ends a row of setbacks. */
#define RECOVERY_STEADY_MS ((int64_t)3600 * 1000)

typedef struct {
    parting_t parting;
    bool has_run;    /* It was ready for calls. */
    bool is_resumed; /* The fleet made this start, and no caller. */
    int64_t setbacks, age_ms;
} ended_start_t;

typedef struct {
    bool starts_again;
    bool is_given_up; /* It would start again, but for its setbacks. */
    int64_t setbacks, delay_ms;
} recovery_t;

recovery_t recovery_decide(ended_start_t start);
