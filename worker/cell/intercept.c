#include "worker/cell/intercept.h"

#include <linux/close_range.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "worker/cell/machine.h"

/* Init has the filter too, and cannot answer itself. So its own kill() carries this as a third
 * argument. A job that does the same only passes for one that the host killed. */
#define FROM_INIT 0x696e6974
#define MAPPING_BYTES_MAX (1ULL << 44)

/* An argument of type int, whose upper half is undefined. */
#define IS(place, value) HAS(place, UINT32_MAX, (uint32_t)(value))
/* clang-format off */
#define HAS(place, mask, value) {place, SCMP_CMP_MASKED_EQ, mask, value}
/* clang-format on */

typedef struct {
    int call;
    struct scmp_arg_cmp conditions[3];
    uint32_t action; /* The action when there is no listener. */
    bool is_final;   /* The action holds when there is a listener too. */
} rule_t;

/* These are the ways in which a job can bring SIGKILL on its first process. */
static const rule_t for_kills[] = {
    {SCMP_SYS(kill), {IS(1, SIGKILL), IS(0, JOB_PID)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(kill), {IS(1, SIGKILL), IS(0, -JOB_PID)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(kill), {IS(1, SIGKILL), IS(0, 0)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(kill), {IS(1, SIGKILL), IS(0, -1), {2, SCMP_CMP_NE, FROM_INIT}}, SCMP_ACT_ALLOW},
    {SCMP_SYS(tkill), {IS(1, SIGKILL)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(tgkill), {IS(2, SIGKILL)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(rt_sigqueueinfo), {IS(1, SIGKILL)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(rt_tgsigqueueinfo), {IS(2, SIGKILL)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(pidfd_send_signal), {IS(1, SIGKILL)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(fcntl), {IS(1, F_SETSIG), IS(2, SIGKILL)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(setrlimit), {IS(0, RLIMIT_CPU)}, SCMP_ACT_ALLOW},
    {SCMP_SYS(prlimit64), {IS(1, RLIMIT_CPU), {2, SCMP_CMP_NE, 0}}, SCMP_ACT_ALLOW},
};

static const rule_t for_sampling[] = {
    {SCMP_SYS(memfd_create), .action = SCMP_ACT_ERRNO(ENOSYS)},
    {SCMP_SYS(mmap),
     {HAS(3, MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED | MAP_ANONYMOUS)},
     SCMP_ACT_ALLOW},
    /* A socket that init cannot look into counts as full, so all keep the usual size. A size is
     * only a request, which the kernel also cuts down without an error. */
    {SCMP_SYS(setsockopt), {IS(1, SOL_SOCKET), IS(2, SO_SNDBUF)}, SCMP_ACT_ERRNO(0), true},
    {SCMP_SYS(setsockopt), {IS(1, SOL_SOCKET), IS(2, SO_RCVBUF)}, SCMP_ACT_ERRNO(0), true},
    /* Init looks at the descriptors of each process, so no thread may have a table of its own. */
    {SCMP_SYS(clone),
     {HAS(0, CLONE_THREAD | CLONE_FILES, CLONE_THREAD)},
     SCMP_ACT_ERRNO(EPERM),
     true},
    {SCMP_SYS(close_range),
     {HAS(2, CLOSE_RANGE_UNSHARE, CLOSE_RANGE_UNSHARE)},
     SCMP_ACT_ERRNO(EINVAL),
     true},
};

/* This call would tell of the host's memory and load, and the JVM sizes its heap by it. */
static const rule_t for_toolchains[] = {{SCMP_SYS(sysinfo), .action = SCMP_ACT_ALLOW}};

static int add_rules(scmp_filter_ctx filter, const rule_t *rules, size_t count, bool listens)
{
    int r = 0;
    for (const rule_t *rule = rules; r == 0 && rule < rules + count; rule++) {
        unsigned used = 0;
        while (used < ARRAY_LEN(rule->conditions) && rule->conditions[used].op)
            used++;
        uint32_t action = listens && !rule->is_final ? SCMP_ACT_NOTIFY : rule->action;
        if (action != SCMP_ACT_ALLOW)
            r = seccomp_rule_add_array(filter, action, rule->call, used, rule->conditions);
    }
    return r;
}

static int load(const cell_profile_t *profile, bool listens, int *ret_fd)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int r =
        filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) : -ENOMEM;
    if (r == 0)
        r = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    /* The first filter allows this call only so that this one can be loaded. */
    if (r == 0)
        r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(seccomp), 0);
    /* A resident has no trust score, so it does not matter who killed it. */
    if (r == 0 && !profile->is_resident)
        r = add_rules(filter, for_kills, ARRAY_LEN(for_kills), listens);
    if (r == 0 && profile->is_sampled)
        r = add_rules(filter, for_sampling, ARRAY_LEN(for_sampling), listens);
    if (r == 0 && profile->toolchains)
        r = add_rules(filter, for_toolchains, ARRAY_LEN(for_toolchains), listens);
    if (r == 0)
        r = seccomp_load(filter);
    *ret_fd = r == 0 && listens ? seccomp_notify_fd(filter) : -1;
    seccomp_release(filter);
    return r;
}

static int as_equal(const void *a, const void *b)
{
    (void)a, (void)b;
    return 0;
}

int intercept_load(cell_profile_t *profile, fault_t *fault)
{
    /* The C library calls sysinfo() for its first large sort, and never again. Init sorts too, and
     * could not answer itself. */
    int64_t large[KIB] = {0};
    qsort(large, ARRAY_LEN(large), sizeof(*large), as_equal);

    profile->listener_fd = -1;
    int r = intercept_is_needed(profile) ? load(profile, true, &profile->listener_fd) : 0;
    if (r == -EBUSY)
        r = load(profile, false, &profile->listener_fd);
    return r < 0 ? fault_set(fault, r, "cannot load init's seccomp filter: %s", strerror(-r)) : 0;
}

/* A memfd could hold any amount where nothing shows it. So the caller gets a nameless file among
 * the cell's own, which are both bounded and counted. Returns 0 once the call has been answered. */
static int give_file(int listener_fd, const struct seccomp_notif *call)
{
    CLEANUP(fd_close) int fd = open("/dev/shm", O_TMPFILE | O_RDWR, 0700);
    struct seccomp_notif_addfd given = {
        .id = call->id,
        .flags = SECCOMP_ADDFD_FLAG_SEND,
        .srcfd = fd,
        .newfd_flags = call->data.args[1] & MFD_CLOEXEC ? O_CLOEXEC : 0,
    };
    return fd < 0 || ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_ADDFD, &given) < 0 ? -errno : 0;
}

/* A process that has made itself undumpable cannot be written to, and is told that there is no such
 * call. */
static int give_sysinfo(const struct seccomp_notif *call)
{
    struct sysinfo info;
    machine_sysinfo(&info);
    CLEANUP(memory_free) char *path = string_format("/proc/%u/mem", call->pid);
    CLEANUP(fd_close) int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -ENOSYS;
    return pwrite(fd, &info, sizeof(info), (off_t)call->data.args[0]) == sizeof(info) ? 0 : -EFAULT;
}

static void note_mapping(intercepted_t *seen, uint64_t bytes)
{
    int64_t size = (int64_t)MIN(bytes, MAPPING_BYTES_MAX);
    seen->shared.bytes = MIN(seen->shared.bytes + size, (int64_t)MAPPING_BYTES_MAX);
    seen->shared.largest_bytes = MAX(seen->shared.largest_bytes, size);
    seen->shared.has_grown = true;
}

void intercept_answer(int listener_fd, intercepted_t *seen)
{
    struct seccomp_notif call = {0};
    if (ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    struct seccomp_notif_resp answer = {call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (call.data.nr == SYS_memfd_create)
        answer = (struct seccomp_notif_resp){call.id, .error = give_file(listener_fd, &call)};
    else if (call.data.nr == SYS_sysinfo)
        answer = (struct seccomp_notif_resp){call.id, .error = give_sysinfo(&call)};
    else if (call.data.nr == SYS_mmap)
        note_mapping(seen, call.data.args[1]);
    else
        seen->may_kill_itself = true;
    if (call.data.nr != SYS_memfd_create || answer.error)
        ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    explicit_bzero(&call, sizeof(call));
}

void intercept_kill_all(void)
{
    syscall(SYS_kill, -1L, (long)SIGKILL, (long)FROM_INIT);
}
