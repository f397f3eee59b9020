#include "worker/cell/usage.h"

#include <sys/resource.h>

#include "base/file.h"
#include "worker/cell/proc.h"

/* These are fields of /proc/PID/stat, numbered as in proc(5). The same figures for reaped children
 * follow each. */
#define STAT_MINFLT 10
#define STAT_UTIME 14
#define STAT_CSTIME 17

static int64_t microseconds(struct timeval time)
{
    return time.tv_sec * 1000000 + time.tv_usec;
}

usage_t usage_of_reaped(void)
{
    struct rusage reaped;
    getrusage(RUSAGE_CHILDREN, &reaped);
    return (usage_t){.cpu_us = microseconds(reaped.ru_utime) + microseconds(reaped.ru_stime),
                     .faults = reaped.ru_minflt,
                     .memory_bytes = reaped.ru_maxrss * KIB};
}

static void add_counters(int proc_fd, long pid, usage_t *total)
{
    CLEANUP(proc_file_wipe) proc_file_t file;
    proc_read(proc_fd, pid, "stat", &file);
    for (int field = STAT_UTIME; field <= STAT_CSTIME; field++)
        total->cpu_us +=
            strtoll(proc_stat_field(&file, field), NULL, 10) * 1000000 / sysconf(_SC_CLK_TCK);
    for (int field = STAT_MINFLT; field <= STAT_MINFLT + 1; field++)
        total->faults += strtoll(proc_stat_field(&file, field), NULL, 10);
}

/* With `splits`, a page that several processes share is split between them. */
static void add_memory(int proc_fd, long pid, bool splits, usage_t *total)
{
    CLEANUP(proc_file_wipe) proc_file_t file;
    long thread = proc_read_status(proc_fd, pid, &file);
    int64_t tables_kib = proc_number(&file, "\nVmPTE:");
    int64_t pages_kib = proc_number(&file, "\nVmRSS:") + proc_number(&file, "\nVmSwap:");
    int64_t shared_kib = proc_number(&file, "\nRssShmem:");
    int64_t disk_kib = proc_number(&file, "\nRssFile:");
    if (splits)
        proc_read(proc_fd, thread, "smaps_rollup", &file);
    if (splits && file.text[0]) {
        pages_kib = proc_number(&file, "\nPss:") + proc_number(&file, "\nSwapPss:");
        shared_kib = proc_number(&file, "\nPss_Shmem:");
        disk_kib = proc_number(&file, "\nPss_File:");
    }
    total->memory_bytes += (pages_kib + tables_kib) * KIB;
    total->shared_bytes += shared_kib * KIB;
    total->disk_bytes += disk_kib * KIB;
}

usage_t usage_sample(int proc_fd, int64_t exact_above)
{
    usage_t total = usage_of_reaped();
    total.memory_bytes = 0;
    CLEANUP(proc_list_close) DIR *processes = proc_list(proc_fd, 0, "");
    int count = 0;
    for (long pid; (pid = proc_next_process(processes));) {
        add_counters(proc_fd, pid, &total);
        add_memory(proc_fd, pid, false, &total);
        count++;
    }
    if (processes && (exact_above < 0 || (count > 1 && total.memory_bytes > exact_above))) {
        total.memory_bytes = total.shared_bytes = total.disk_bytes = 0;
        rewinddir(processes);
        for (long pid; (pid = proc_next_process(processes));)
            add_memory(proc_fd, pid, true, &total);
    }
    return total;
}
