/* Landlock rules, which the job process applies to itself as a second barrier behind the read-only
 * mounts. They also close what the mounts leave open: writing to /proc, and reaching a file of the
 * host through one of /proc's links. */
#pragma once
#include "worker/cell/profile.h"

/* Returns the kernel's version of Landlock, or 0 if it has none that we can use. */
int landlock_abi(void);
/* Makes the ruleset while the cell still waits for its job. */
int landlock_prepare(const cell_profile_t *profile, int *ret_ruleset_fd, fault_t *fault);
/* Applies the ruleset, once the job's source has been written. */
int landlock_enforce(int ruleset_fd, fault_t *fault);
