#include "worker/cell/confine.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "worker/cell/filter.h"

/* The launcher, the zygote and init count towards the limit on processes. */
#define OWN_PROCESSES 3
#define DESCRIPTORS_MAX 1024
#define TOOLCHAIN_DESCRIPTORS_MAX 8192
/* Queued signals and timers, which take memory that nothing else counts. */
#define SIGNALS_MAX 4096

static int map_id(const char *file, unsigned outside, fault_t *fault)
{
    CLEANUP(memory_free) char *map = string_format("%d %u 1", CELL_ID, outside);
    return file_write(AT_FDCWD, file, 0, bytes_of(map), fault);
}

int confine_identity(uid_t uid, gid_t gid, fault_t *fault)
{
    if (file_write(AT_FDCWD, "/proc/self/setgroups", 0, bytes_of("deny"), fault) < 0 ||
        map_id("/proc/self/uid_map", uid, fault) < 0)
        return fault_code(fault);
    return map_id("/proc/self/gid_map", gid, fault);
}

static int lower_limit(int resource, rlim_t wanted, fault_t *fault)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, wanted);
    return setrlimit(resource, &limit) < 0 ? fault_errno(fault, "cannot set limit %d", resource)
                                           : 0;
}

/* Since Linux 5.14 processes are counted for each user namespace, so the limit is that of its
 * one cell. A core limit of 1 also stops dumps that are piped to a program; 0 does not. */
int confine_limits(const cell_profile_t *profile, bytes_t filter, fault_t *fault)
{
    if (lower_limit(RLIMIT_NPROC, profile->processes_max + OWN_PROCESSES, fault) < 0 ||
        lower_limit(RLIMIT_NOFILE,
                    profile->toolchains ? TOOLCHAIN_DESCRIPTORS_MAX : DESCRIPTORS_MAX, fault) < 0 ||
        lower_limit(RLIMIT_SIGPENDING, SIGNALS_MAX, fault) < 0 ||
        lower_limit(RLIMIT_CORE, 1, fault) < 0)
        return fault_code(fault);
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
        continue;
    return filter_load(filter, fault);
}
