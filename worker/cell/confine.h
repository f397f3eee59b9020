/* The rules that hold for a user namespace and every process in it: its one user, its resource
 * limits and its seccomp filter. The process that made the namespace calls these. That is a zygote
 * of jobs, or the init of a box or a service. */
#pragma once
#include "worker/cell/profile.h"
#include <sys/types.h>

/* Maps the outside `uid` and `gid` to CELL_ID. Call it right after making the namespace. */
int confine_identity(uid_t uid, gid_t gid, fault_t *fault);
/* Sets the resource limits and loads the filter. Call it before the namespace's first cell. */
int confine_limits(const cell_profile_t *profile, bytes_t filter, fault_t *fault);
