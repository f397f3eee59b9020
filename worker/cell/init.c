/* PID 1 of a cell. It builds the cell, forks the occupant, and times, measures and ends it.
 *
 * Init borrows the zygote's memory, as after vfork, so a cell costs one copy of the page tables.
 * The occupant gets a copy and cannot touch init's, so what init reports can be trusted. */
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "base/file.h"
#include "worker/cell/cell.h"
#include "worker/channel.h"
#include "worker/python/interpreter.h"

/* How often memory is sampled: to enforce its limit, or only to report its peak. */
#define ENFORCE_EVERY_MS 10
#define OBSERVE_EVERY_MS 50
/* A resident that uses no CPU is looked at less and less often, down to this. */
#define IDLE_EVERY_MS 500
#define STACK_GAP_BYTES 4096

typedef struct {
    const cell_profile_t *profile;
    pid_t occupant;
    int occupant_fd;
    control_t ended;
    int status;
    fault_t *fault;
} init_t;

static int build(init_t *self)
{
    /* A signal to "my process group" must not reach the zygote's. */
    if (setpgid(0, 0) < 0)
        return fault_errno(self->fault, "cannot start a process group");
    if (mounts_enter_cell(self->profile, self->fault) < 0)
        return fault_code(self->fault);
    self->occupant = interpreter_fork();
    if (self->occupant == 0)
        occupant_main(self->profile);
    if (self->occupant < 0 || (self->occupant_fd = pidfd_open(self->occupant, 0)) < 0)
        return fault_errno(self->fault, "cannot fork the occupant");
    return 0;
}

typedef enum {
    EVENT_NONE,
    EVENT_OCCUPANT_ENDED,
    EVENT_CONTROL,
    EVENT_SLOT_GONE,
} event_t;

static event_t await(const init_t *self, int timeout_ms, control_t *ret_control)
{
    struct pollfd fds[] = {{self->profile->control_fd, POLLIN}, {self->occupant_fd, POLLIN}};
    if (poll(fds, ARRAY_LEN(fds), timeout_ms) <= 0)
        return EVENT_NONE;
    if (!fds[0].revents)
        return EVENT_OCCUPANT_ENDED;
    return control_receive(fds[0].fd, ret_control, NULL) < 0 ? EVENT_SLOT_GONE : EVENT_CONTROL;
}

static int await_start(const init_t *self, control_t *ret_start)
{
    for (;;) {
        event_t event = await(self, -1, ret_start);
        if (event == EVENT_SLOT_GONE)
            return -EPIPE;
        if (event == EVENT_OCCUPANT_ENDED)
            return fault_set(self->fault, -ECHILD, "the cell ended before it had a job");
        /* Anything else is a late CONTROL_KILL, meant for the cell before. */
        if (event == EVENT_CONTROL && ret_start->kind == CONTROL_START)
            return 0;
    }
}

static void reap(init_t *self, int flags)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, flags | __WALL)) > 0;)
        if (pid == self->occupant)
            self->ended.wait_status = status;
}

static ending_t watch(init_t *self, const control_t *start)
{
    int64_t every_ms = start->memory_bytes_max ? ENFORCE_EVERY_MS : OBSERVE_EVERY_MS;
    for (;;) {
        int64_t left_ms = start->timeout_ms - (clock_us() - start->started_us) / 1000;
        control_t control;
        event_t event = await(self, (int)MAX(0, MIN(left_ms, every_ms)), &control);
        if (event != EVENT_NONE)
            return event == EVENT_OCCUPANT_ENDED ? ENDING_BY_ITSELF : ENDING_KILLED;
        if (left_ms <= 0)
            return ENDING_TIMEOUT;

        reap(self, WNOHANG); /* orphans, which would count against the limit on processes */
        usage_t usage = usage_sample(0);
        self->ended.cpu_us = MAX(self->ended.cpu_us, usage.cpu_us);
        self->ended.memory_peak_bytes = MAX(self->ended.memory_peak_bytes, usage.memory_bytes);
        if (start->memory_bytes_max && usage.memory_bytes > start->memory_bytes_max)
            return ENDING_MEMORY;
    }
}

/* The kernel frees an IPC namespace later, and until then the next job would pay for its memory. */
static void remove_shared_memory(void)
{
    struct shmid_ds segment; /* large enough for what SHM_INFO writes */
    for (int index = shmctl(0, SHM_INFO, &segment); index >= 0; index--) {
        int id = shmctl(index, SHM_STAT, &segment);
        if (id >= 0)
            shmctl(id, IPC_RMID, NULL);
    }
}

static int64_t microseconds(struct timeval time)
{
    return time.tv_sec * 1000000 + time.tv_usec;
}

static int64_t reaped_cpu_us(const struct rusage *usage)
{
    return microseconds(usage->ru_utime) + microseconds(usage->ru_stime);
}

static void send_sample(const init_t *self)
{
    struct rusage reaped;
    getrusage(RUSAGE_CHILDREN, &reaped);
    usage_t usage = usage_sample(-1);
    control_send(self->profile->control_fd,
                 &(control_t){CONTROL_SAMPLE, .cpu_us = usage.cpu_us + reaped_cpu_us(&reaped),
                              usage.memory_bytes},
                 NULL);
}

/* It has no time limit of its own: the fleet says when it is to end. */
static ending_t watch_resident(init_t *self, int64_t memory_bytes_max)
{
    for (int64_t every_ms = IDLE_EVERY_MS, cpu_us = 0;;) {
        control_t control;
        event_t event = await(self, (int)every_ms, &control);
        if (event == EVENT_OCCUPANT_ENDED)
            return ENDING_BY_ITSELF;
        if (event == EVENT_SLOT_GONE || (event == EVENT_CONTROL && control.kind == CONTROL_KILL))
            return ENDING_KILLED;
        if (event == EVENT_CONTROL && control.kind == CONTROL_SAMPLE)
            send_sample(self);
        reap(self, WNOHANG);
        if (!memory_bytes_max)
            continue;
        usage_t usage = usage_sample(memory_bytes_max);
        if (usage.memory_bytes > memory_bytes_max)
            return ENDING_MEMORY;
        bool is_busy =
            usage.cpu_us != cpu_us || (event == EVENT_CONTROL && control.kind == CONTROL_STIR);
        every_ms = is_busy ? ENFORCE_EVERY_MS : MIN(2 * every_ms, IDLE_EVERY_MS);
        cpu_us = usage.cpu_us;
    }
}

static int supervise(init_t *self)
{
    control_t start, *ended = &self->ended;
    int r = await_start(self, &start);
    if (r < 0)
        return r;
    ended->ending = self->profile->is_resident ? watch_resident(self, start.memory_bytes_max)
                                               : watch(self, &start);
    ended->wall_us = MAX(clock_us() - start.started_us, 1);

    /* Reaping what was left behind, rather than leaving that to the kernel, counts its usage. */
    siginfo_t any;
    reap(self, WNOHANG);
    if (waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
        kill(-1, SIGKILL);
        reap(self, 0);
    }
    remove_shared_memory();
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    ended->cpu_us = MAX(ended->cpu_us, reaped_cpu_us(&usage));
    ended->memory_peak_bytes = MAX(ended->memory_peak_bytes, usage.ru_maxrss * KIB);
    if (ended->ending == ENDING_BY_ITSELF && start.memory_bytes_max &&
        ended->memory_peak_bytes > start.memory_bytes_max)
        ended->ending = ENDING_MEMORY; /* between two samples */
    return control_send(self->profile->control_fd, ended, NULL) < 0 ? -EPIPE : 0;
}

static int init_main(void *argument)
{
    init_t *self = argument;
    int r = build(self);
    self->status = r < 0 ? r : supervise(self);
    _exit(0);
}

int init_serve_here(const cell_profile_t *profile, fault_t *fault)
{
    init_t init = {profile, .ended = {CONTROL_ENDED}, .fault = fault};
    return build(&init) < 0 ? fault_code(fault) : supervise(&init);
}

__attribute__((noinline)) int init_serve_one(const cell_profile_t *profile, fault_t *fault)
{
    init_t init = {profile, .ended = {CONTROL_ENDED}, .status = 1, .fault = fault};
    /* Init goes on down this stack while we are suspended. So the occupant is on the process's own
     * stack, which grows and ends as a Python program expects. */
    char *stack = (char *)__builtin_frame_address(0) - STACK_GAP_BYTES;
    pid_t pid = clone(init_main, stack,
                      CLONE_VM | CLONE_VFORK | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC |
                          (profile->network != NETWORK_NONE ? CLONE_NEWNET : 0) | SIGCHLD,
                      &init);
    if (pid < 0)
        return fault_errno(fault, "cannot create a cell's namespaces");
    waitpid(pid, NULL, 0);
    return init.status > 0 ? fault_set(fault, -ECHILD, "a cell's init was killed") : init.status;
}
