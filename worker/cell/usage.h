/* Measures the CPU time and the mapped memory of a cell's processes. The cell's init calls it. */
#pragma once
#include "base/base.h"

typedef struct {
    int64_t cpu_us;
    int64_t faults;
    int64_t memory_bytes; /* What the living processes have mapped, with their page tables. */
    int64_t shared_bytes; /* The part of `memory_bytes` that is files or shared memory. */
    int64_t disk_bytes;   /* The part that is files on a disk, which the kernel can read again. */
} usage_t;

/* Returns the usage of the processes that init has reaped. The memory is the largest one's peak. */
usage_t usage_of_reaped(void);

/* Returns the usage of the whole cell so far. A quick sum counts a shared page once for each
 * process that maps it. If there are several processes and that sum is above `exact_above`, shared
 * pages are divided among them instead, which costs far more. A negative `exact_above` always asks
 * for that. */
usage_t usage_sample(int proc_fd, int64_t exact_above);
