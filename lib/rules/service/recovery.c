#include "rules/service/recovery.h"

#define SECOND_DELAY_MS 1000

recovery_t recovery_decide(ended_start_t start)
{
    /* A caller whose start fails is told so, and a service that has run has its own supervisor. */
    if (start.has_run ? start.parting == PARTING_FAILED : !start.is_resumed)
        return (recovery_t){0};
    if (start.parting == PARTING_LEFT)
        return (recovery_t){true, .setbacks = start.has_run ? 0 : start.setbacks};
    int64_t setbacks = start.has_run && start.age_ms >= RECOVERY_STEADY_MS ? 1 : start.setbacks + 1;
    if (setbacks >= RECOVERY_SETBACKS_MAX)
        return (recovery_t){.is_given_up = true, setbacks};
    return (recovery_t){true, .setbacks = setbacks,
                        setbacks == 1 ? 0 : (int64_t)SECOND_DELAY_MS << (setbacks - 2)};
}
