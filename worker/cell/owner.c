#include "worker/cell/owner.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/file.h"

static int map_to_root(const char *file, unsigned outside, fault_t *fault)
{
    CLEANUP(memory_free) char *map = string_format("0 %u 1", outside);
    return file_write(AT_FDCWD, file, 0, bytes_of(map), fault);
}

int owner_execute(char **arguments, fault_t *fault)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (unshare(CLONE_NEWUSER) < 0)
        return fault_errno(fault, "cannot create a user namespace");
    if (file_write(AT_FDCWD, "/proc/self/setgroups", 0, bytes_of("deny"), fault) < 0 ||
        map_to_root("/proc/self/uid_map", uid, fault) < 0 ||
        map_to_root("/proc/self/gid_map", gid, fault) < 0)
        return fault_code(fault);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(arguments[0], arguments);
    return fault_errno(fault, "cannot start %s", arguments[0]);
}
