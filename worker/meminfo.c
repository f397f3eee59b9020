#include "worker/meminfo.h"

#include "base/file.h"
#include "worker/channel.h"

/* These are the lines that `free`, psutil and the usual runtimes look for. */
static const struct {
    const char *name;
    bool is_limit; /* The other lines are zero. */
} lines[] = {
    {"MemTotal:", true},
    {"MemFree:", true},
    {"MemAvailable:", true},
    {"Buffers:"},
    {"Cached:"},
    {"SwapCached:"},
    {"Active:"},
    {"Inactive:"},
    {"SwapTotal:"},
    {"SwapFree:"},
    {"Shmem:"},
    {"Slab:"},
    {"SReclaimable:"},
    {"CommitLimit:", true},
    {"Committed_AS:"},
};

int meminfo_write(int sandbox_fd, int64_t memory_bytes, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        buffer_format(&text, "%-15s %8" PRId64 " kB\n", lines[i].name,
                      lines[i].is_limit ? memory_bytes / KIB : 0);
    return file_write(sandbox_fd, ".." MEMINFO_FILE, 0, buffer_bytes(&text), fault);
}
