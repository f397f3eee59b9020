#include "broker/capacity.h"

#include <sys/statvfs.h>

#define QUEUE_RETRY_AFTER_S 1
/* This is short enough that a worker's client waits it out by itself. */
#define CHUNK_RETRY_AFTER_MS 500

static int64_t free_mb(const settings_t *settings)
{
    struct statvfs disk;
    if (!settings->disk_path || statvfs(settings->disk_path, &disk) < 0)
        return INT64_MAX;
    return (int64_t)(disk.f_bavail * disk.f_frsize / MIB);
}

static bool is_exhausted(const settings_t *settings, int64_t left_mb)
{
    return left_mb < settings->disk_reserve_mb / 2;
}

/* Half of the reserve lies between a reading that is trusted and exhaustion. Inside the reserve,
 * every call reads the disk. */
bool capacity_may_start_jobs(disk_gauge_t *gauge, const settings_t *settings, int64_t now_ms)
{
    if (now_ms < gauge->ample_until_ms)
        return true;
    int64_t left_mb = free_mb(settings);
    if (left_mb >= settings->disk_reserve_mb)
        gauge->ample_until_ms = now_ms + DISK_READING_MS;
    return !is_exhausted(settings, left_mb);
}

/* The first half of the reserve is for the results of the work that has been accepted. */
int capacity_check_disk(const settings_t *settings, fault_t *fault)
{
    int64_t left_mb = free_mb(settings);
    if (left_mb >= settings->disk_reserve_mb)
        return 0;
    return fault_set(fault, -ENOSPC,
                     "the database's disk has %" PRId64 " MiB free, under the reserve of %" PRId64
                     " (REFLEX_DISK_RESERVE_MB), so new work is refused; what was accepted %s. "
                     "Make room there",
                     left_mb, settings->disk_reserve_mb,
                     is_exhausted(settings, left_mb) ? "waits, and can be cancelled" : "goes on");
}

/* A worker keeps the large parts of its results until there is room for them. */
static int check_worker(call_t *call)
{
    const settings_t *settings = db_settings(call->db);
    if (!(operations[call->op].flags & ADDS_DATA) || !is_exhausted(settings, free_mb(settings)))
        return 0;
    call->retry_after_ms = CHUNK_RETRY_AFTER_MS;
    return fault_set(&call->fault, -EAGAIN, "busy: the database's disk is nearly full");
}

int capacity_refuse(call_t *call, int64_t count)
{
    int64_t queued_max = db_settings(call->db)->queued_max;
    if (count > queued_max)
        return fault_set(&call->fault, -E2BIG,
                         "a token may have %" PRId64 " unfinished jobs (REFLEX_QUEUED_MAX); submit "
                         "fewer than these %" PRId64 " at once",
                         queued_max, count);
    call->retry_after_ms = (int64_t)QUEUE_RETRY_AFTER_S * 1000;
    return fault_set(&call->fault, -EAGAIN,
                     "busy, retry after %d s: this token has %" PRId64
                     " unfinished jobs, and may have %" PRId64 " (REFLEX_QUEUED_MAX)",
                     QUEUE_RETRY_AFTER_S, queued_max - call->capacity, queued_max);
}

int capacity_check(call_t *call)
{
    if (call->peer.is_worker)
        return check_worker(call);
    const settings_t *settings = db_settings(call->db);
    unsigned flags = operations[call->op].flags;
    if (flags & ADDS_DATA && capacity_check_disk(settings, &call->fault) < 0)
        return fault_code(&call->fault);
    if (!(flags & ADDS_JOBS))
        return 0;
    call->capacity =
        settings->queued_max -
        row_number(db_query(call->db, backlog_sum, value_number(call->token_id)), "jobs");
    return call->capacity > 0 ? 0 : capacity_refuse(call, 1);
}
