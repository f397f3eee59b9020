/* Runs in init, whose memory the next cell inherits. A process chooses its own name, which is in
 * these files, so what was read is wiped. */
#include <dirent.h>
#include <stdio.h>

#include "base/file.h"
#include "worker/cell/cell.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
#define STAT_STATE 3
#define STAT_UTIME 14
#define STAT_CSTIME 17
#define STAT_RSS 24

typedef struct {
    char text[1024];
} proc_file_t;

static void wipe(proc_file_t *file)
{
    explicit_bzero(file, sizeof(*file));
}

static void read_proc_file(long pid, const char *name, proc_file_t *out)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%ld/%s", pid, name);
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, out->text, sizeof(out->text) - 1);
    out->text[MAX(size, 0)] = '\0';
}

static usage_t read_stat(long pid)
{
    CLEANUP(wipe) proc_file_t file = {""};
    read_proc_file(pid, "stat", &file);
    usage_t usage = {0};
    const char *at = strrchr(file.text, ')');
    for (int field = STAT_STATE; at && field <= STAT_RSS && (at = strchr(at + 1, ' ')); field++) {
        if (field >= STAT_UTIME && field <= STAT_CSTIME)
            usage.cpu_us += strtoll(at, NULL, 10) * 1000000 / sysconf(_SC_CLK_TCK);
        if (field == STAT_RSS)
            usage.memory_bytes = strtoll(at, NULL, 10) * sysconf(_SC_PAGESIZE);
    }
    return usage;
}

/* A page that several processes share is split between them. */
static int64_t proportional_bytes(long pid)
{
    CLEANUP(wipe) proc_file_t file = {""};
    read_proc_file(pid, "smaps_rollup", &file);
    const char *line = strstr(file.text, "\nPss:");
    return line ? strtoll(line + strlen("\nPss:"), NULL, 10) * KIB : read_stat(pid).memory_bytes;
}

/* The next process other than init, or 0. */
static long next_pid(DIR *proc)
{
    for (struct dirent *entry; (entry = readdir(proc));) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 1)
            return pid;
    }
    return 0;
}

usage_t usage_sample(int64_t exact_above)
{
    usage_t total = {0};
    DIR *proc = opendir("/proc");
    if (!proc)
        return total;
    int count = 0;
    for (long pid; (pid = next_pid(proc)); count++) {
        usage_t one = read_stat(pid);
        total.cpu_us += one.cpu_us;
        total.memory_bytes += one.memory_bytes;
    }
    if (exact_above < 0 || (count > 1 && total.memory_bytes > exact_above)) {
        total.memory_bytes = 0;
        rewinddir(proc);
        for (long pid; (pid = next_pid(proc));)
            total.memory_bytes += proportional_bytes(pid);
    }
    closedir(proc);
    return total;
}
