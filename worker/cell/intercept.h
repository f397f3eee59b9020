/* The few system calls that pass through init, by seccomp's notifications.
 *
 * Nothing else tells a job that kills itself from one that the host kills. And without a cgroup,
 * init must know of memory that /proc does not show. No rule of the isolation rests on these. */
#pragma once
#include "worker/cell/profile.h"

/* What init has learnt from them. */
typedef struct {
    bool may_kill_itself;
    struct {
        int64_t bytes, largest_bytes;
        bool has_grown; /* since this was last made false */
    } shared;           /* the anonymous shared mappings that it has asked for */
} intercepted_t;

static inline bool intercept_is_needed(const cell_profile_t *profile)
{
    return !profile->is_resident || profile->is_sampled;
}

/* Loads a filter on top of filter.c's, and sets the profile's `listener_fd`. A process can have
 * only one listener, and a container's runtime may have taken that. The descriptor is then -1, and
 * the calls that would have gone to init are decided without it. */
int intercept_load(cell_profile_t *profile, fault_t *fault);

/* For init: answers a call, once the listener is readable. */
void intercept_answer(int listener_fd, intercepted_t *seen);
/* For init: kills every other process of its cell. */
void intercept_kill_all(void);
