/* The memory that a cell holds in the kernel, and that none of its processes need have mapped:
 * files, System V objects, the buffers of pipes and sockets, and so on. A cgroup counts all this.
 * Without one, init does, and takes what it cannot look into at the most that it could hold. */
#pragma once
#include "worker/cell/intercept.h"
#include "worker/cell/usage.h"

/* Once, before the first cell: fills in how much a socket can hold on this host. */
int unmapped_measure_sockets(cell_profile_t *profile, fault_t *fault);
/* In a cell's own network namespace, before its /proc is mounted: holds TCP to that too. */
int unmapped_bound_tcp(fault_t *fault);

typedef struct {
    const cell_profile_t *profile;
    intercepted_t *seen;
    int64_t given_bytes; /* of the files that the job came with, which do not count */

    /* From the last audit, which goes through every descriptor and mapping. */
    int64_t audit_at_us, objects_bytes, anonymous_bytes_max, faults_before;
} unmapped_t;

/* What the cell holds beyond `usage`. An audit is costly, so its figures are used for a while
 * unless `afresh`. It stops once it has found more than `bytes_max`. */
int64_t unmapped_sample(unmapped_t *self, int proc_fd, const usage_t *usage, int64_t bytes_max,
                        bool afresh);
