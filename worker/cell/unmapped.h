/* Estimates the memory that a cell holds in the kernel without mapping it: files, System V objects,
 * the buffers of pipes and sockets, and so on. A cgroup counts all this. Without a cgroup, the
 * cell's init counts it here, and assumes that whatever it cannot inspect is as large as it could
 * be. */
#pragma once
#include "worker/cell/intercept.h"
#include "worker/cell/usage.h"

/* The zygote calls this once, to fill in how much a socket can hold on this host. */
int unmapped_measure_sockets(cell_profile_t *profile, fault_t *fault);
/* Limits TCP's buffers to that size too. Init calls it in the cell's own network namespace, before
 * the cell's /proc is mounted. */
int unmapped_bound_tcp(fault_t *fault);

typedef struct {
    const cell_profile_t *profile;
    intercepted_t *seen;
    /* The size of the files that the job came with, which do not count. */
    int64_t given_bytes;

    /* These come from the last audit, which is a walk through every descriptor and mapping. */
    int64_t audit_at_us, objects_bytes, anonymous_bytes_max, faults_before;
} unmapped_t;

/* Returns what the cell holds beyond `usage`. An audit is costly, so its figures are reused for a
 * while unless `afresh` is set. An audit stops once it has found more than `bytes_max`. */
int64_t unmapped_sample(unmapped_t *self, int proc_fd, const usage_t *usage, int64_t bytes_max,
                        bool afresh);
