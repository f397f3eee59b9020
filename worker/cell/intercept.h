/* A second seccomp filter, which has the kernel show a few of a job's system calls to init before
 * it carries them out.
 *
 * Nothing else tells a job that kills itself from one that the host kills. And without a cgroup,
 * init must learn of memory that /proc does not show. Init also answers sysinfo() for the machine
 * of machine.h. No rule of the isolation rests on these
 * calls. */
#pragma once
#include "worker/cell/profile.h"

/* What init has learnt from the intercepted calls. */
typedef struct {
    bool may_kill_itself;
    struct {
        int64_t bytes, largest_bytes;
        bool has_grown; /* This stays true until unmapped.c clears it. */
    } shared;           /* The anonymous shared mappings that the job has asked for. */
} intercepted_t;

static inline bool intercept_is_needed(const cell_profile_t *profile)
{
    return !profile->is_resident || profile->is_sampled || profile->toolchains;
}

/* Loads a filter on top of filter.c's, and sets the profile's `listener_fd`. A process can have
 * only one listener, and a container's runtime may have taken that. The descriptor is then -1, and
 * the calls that would have gone to init are decided without it. */
int intercept_load(cell_profile_t *profile, fault_t *fault);

/* Init calls this to answer one system call, once the listener is readable. */
void intercept_answer(int listener_fd, intercepted_t *seen);
/* Init calls this to kill every other process of its cell. */
void intercept_kill_all(void);
