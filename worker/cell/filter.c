#include "worker/cell/filter.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include "base/file.h"
#include "worker/cell/intercept.h"

/* A name that this architecture or this libseccomp lacks is skipped. */
static const char *const allowed[] = {
    /* Files */
    "access faccessat faccessat2 chdir fchdir getcwd chmod fchmod fchmodat fchmodat2 chown fchown "
    "fchownat lchown close close_range copy_file_range creat dup dup2 dup3 fadvise64 fallocate "
    "fcntl "
    "fdatasync flock fstat fstatfs fsync ftruncate getdents getdents64 link linkat lseek "
    "lstat "
    "memfd_create mkdir mkdirat mknod mknodat newfstatat open openat openat2 pipe pipe2 pread64 "
    "preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv rename "
    "renameat renameat2 rmdir sendfile splice stat statfs statx symlink symlinkat tee truncate "
    "umask "
    "unlink unlinkat utime utimensat utimes futimesat write writev getxattr lgetxattr fgetxattr "
    "listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr removexattr lremovexattr "
    "fremovexattr inotify_init inotify_init1 inotify_add_watch inotify_rm_watch",
    /* Memory */
    "brk madvise membarrier mincore mlock mmap mprotect mremap msync munlock munmap",
    /* Waiting */
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
    "futex "
    "poll ppoll pselect6 select pause nanosleep clock_nanosleep restart_syscall sched_yield",
    /* Time */
    "alarm clock_getres clock_gettime getitimer setitimer gettimeofday time times timer_create "
    "timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime "
    "timerfd_settime",
    /* Signals, which the PID namespace keeps inside */
    "kill tgkill tkill pidfd_open pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask "
    "rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack signalfd signalfd4",
    /* Processes */
    "fork vfork exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp setpgid getsid "
    "setsid getuid geteuid getgid getegid getresuid getresgid getgroups capget getrlimit setrlimit "
    "getrusage getpriority setpriority getcpu getrandom uname sysinfo prctl arch_prctl rseq "
    "set_robust_list set_tid_address sched_getaffinity sched_setaffinity sched_getparam "
    "sched_getscheduler sched_get_priority_max sched_get_priority_min",
    /* Sockets that exist, and System V IPC, which has a namespace for each cell */
    "accept accept4 bind connect listen shutdown getpeername getsockname getsockopt setsockopt "
    "recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg shmget shmat shmctl shmdt semget semop "
    "semtimedop semctl",
    /* Calls that build a cell. The job process has no capability with which to mount. */
    "mount fsopen fsconfig fsmount capset landlock_create_ruleset landlock_add_rule "
    "landlock_restrict_self",
};

/* Compilers and other runtimes use these calls. With one user and no capability the set*id calls
 * change nothing, but make fails without them. */
static const char for_toolchains[] =
    "execve execveat setuid setgid setreuid setregid setresuid setresgid sync_file_range "
    "rt_tgsigqueueinfo get_mempolicy sched_getattr sched_rr_get_interval ioprio_get";

/* LeakSanitizer stops its program's threads and reads their registers. None of these requests
 * writes to a process or follows its system calls. */
static const int tracing_requests[] = {
    PTRACE_ATTACH,  PTRACE_DETACH, PTRACE_CONT, PTRACE_GETREGSET,
#ifdef PT_GETREGS
    PTRACE_GETREGS,
#endif
};

/* A sanitizer asks whether addresses are random, and may start its program again without that. */
static const uint32_t personalities[] = {UINT32_MAX, PER_LINUX, ADDR_NO_RANDOMIZE};

typedef struct {
    int call;
    struct scmp_arg_cmp condition;
    bool only_with_network;
} conditional_t;

static const conditional_t allowed_when[] = {
    /* A new user namespace would give capabilities back. */
    {SCMP_SYS(clone), {0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, 0}},
    /* A process may not change init's limits, which the same user could otherwise lower. */
    {SCMP_SYS(prlimit64), {0, SCMP_CMP_EQ, 0}},
    {SCMP_SYS(prlimit64), {0, SCMP_CMP_EQ, JOB_PID}},
    /* Some other families, such as vsock, ignore network namespaces. */
    {SCMP_SYS(socketpair), {0, SCMP_CMP_EQ, AF_UNIX}},
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_UNIX}},
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_INET}, .only_with_network = true},
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_INET6}, .only_with_network = true},
};

static int allow_each(scmp_filter_ctx filter, bytes_t names)
{
    int r = 0;
    for (bytes_t word; r == 0 && bytes_split(&names, ' ', &word);) {
        CLEANUP(memory_free) char *name = bytes_string(word);
        int call = seccomp_syscall_resolve_name(name);
        if (call >= 0)
            r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
    }
    return r;
}

/* Allows a call unless its second argument, an int, is `refused`. libseccomp has no such
 * comparison, and a plain "not equal" would be got round with the argument's upper half. So there
 * is a rule for each bit in which the argument can differ. `first` is a further condition, or NULL.
 */
static int allow_unless(scmp_filter_ctx filter, int call, uint32_t refused,
                        const struct scmp_arg_cmp *first)
{
    int r = 0;
    for (uint64_t bit = 1; r == 0 && bit <= UINT32_MAX; bit <<= 1) {
        struct scmp_arg_cmp conditions[2] = {{1, SCMP_CMP_MASKED_EQ, bit, ~refused & bit}};
        if (first)
            conditions[1] = *first;
        r = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call, first ? 2 : 1, conditions);
    }
    return r;
}

static int allow_for_toolchains(scmp_filter_ctx filter)
{
    int r = allow_each(filter, bytes_of(for_toolchains));
    /* A terminal's line discipline stays the usual one. Asking for another would have the kernel
     * load a driver that few hosts use. */
    if (r == 0)
        r = allow_unless(filter, SCMP_SYS(ioctl), TIOCSETD, NULL);
    /* The C library lists the interfaces through this. To change them takes a capability. */
    if (r == 0)
        r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 2,
                             SCMP_A0(SCMP_CMP_EQ, AF_NETLINK), SCMP_A2(SCMP_CMP_EQ, NETLINK_ROUTE));
    /* The kernel too refuses to trace init, which has capabilities that the job lacks. */
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(tracing_requests); i++)
        r = allow_unless(filter, SCMP_SYS(ptrace), 1, &SCMP_A0(SCMP_CMP_EQ, tracing_requests[i]));
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(personalities); i++)
        r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(personality), 1,
                             SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, personalities[i]));
    return r;
}

static int build(scmp_filter_ctx filter, const cell_profile_t *profile)
{
    int r = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(allowed); i++)
        r = allow_each(filter, bytes_of(allowed[i]));
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(allowed_when); i++)
        if (profile->network != NETWORK_NONE || !allowed_when[i].only_with_network)
            r = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, allowed_when[i].call, 1,
                                       &allowed_when[i].condition);
    if (r == 0 && profile->binaries)
        r = allow_each(filter, bytes_of("execve"));
    if (r == 0)
        r = profile->toolchains ? allow_for_toolchains(filter)
                                : allow_each(filter, bytes_of("ioctl"));
    /* box_root.h needs these. Each takes a capability that the job process gives up. */
    if (r == 0 && profile_is_box(profile))
        r = allow_each(filter, bytes_of("chroot mount_setattr"));
    /* intercept_load() needs it, and then denies it. */
    if (r == 0 && intercept_is_needed(profile))
        r = allow_each(filter, bytes_of("seccomp"));
    /* Init uses this call to measure pipes and sockets. No process can take a descriptor from one
     * that it could not trace. */
    if (r == 0 && profile->is_sampled)
        r = allow_each(filter, bytes_of("pidfd_getfd"));
    /* A filter cannot read clone3's flags. On ENOSYS the C library falls back to clone. */
    return r < 0 ? r : seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
}

int filter_compile(const cell_profile_t *profile, buffer_t *program, fault_t *fault)
{
    CLEANUP(fd_close) int fd = memfd_create("filter", MFD_CLOEXEC);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int r = filter ? build(filter, profile) : -ENOMEM;
    if (r == 0)
        r = seccomp_export_bpf(filter, fd);
    if (r == 0)
        r = lseek(fd, 0, SEEK_SET) < 0 ? -errno : fd_read_all(fd, MIB, program);
    seccomp_release(filter);
    return r < 0 ? fault_set(fault, r, "cannot build the seccomp filter: %s", strerror(-r)) : 0;
}

int filter_load(bytes_t program, fault_t *fault)
{
    struct sock_fprog filter = {program.size / sizeof(struct sock_filter),
                                (struct sock_filter *)program.data};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
        return fault_errno(fault, "cannot load the seccomp filter");
    return 0;
}
