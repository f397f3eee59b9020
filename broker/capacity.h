/* Decides whether the fleet can take more work. There are two limits: a token's number of
 * unfinished jobs, and the free space on the database's disk. The threads that serve calls ask this
 * before a handler runs. */
#pragma once
#include "broker/call.h"

/* Refuses a call that the fleet has no capacity for, going by its operation's flags ADDS_DATA and
 * ADDS_JOBS. With ADDS_JOBS it sets `call->capacity`. */
int capacity_check(call_t *call);
/* Refuses a call that asks for `count` jobs, which is more than `call->capacity`. */
int capacity_refuse(call_t *call, int64_t count);
/* Returns -ENOSPC if the database's disk has less free space than its reserve. */
int capacity_check_disk(const settings_t *settings, fault_t *fault);

/* A reading of the disk that leaves the whole reserve free is trusted for this long. */
#define DISK_READING_MS 100

/* Remembers such a reading, so that workers' syncs seldom cost a system call. It starts as zero,
 * and belongs to one thread. */
typedef struct {
    int64_t ample_until_ms;
} disk_gauge_t;

/* Returns false once half of the disk's reserve is gone. Accepted work then waits too, so that the
 * other half is left for cancelling it. */
bool capacity_may_start_jobs(disk_gauge_t *gauge, const settings_t *settings, int64_t now_ms);
