#include "worker/cell/init.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "worker/cell/box_root.h"
#include "worker/cell/fail.h"
#include "worker/cell/job_clock.h"
#include "worker/cell/job_process.h"
#include "worker/cell/mounts.h"
#include "worker/cell/overlay.h"
#include "worker/cell/proc.h"
#include "worker/cell/threads.h"
#include "worker/cell/unmapped.h"
#include "worker/cell/usage.h"
#include "worker/channel.h"
#include "worker/python/interpreter.h"

/* How often memory is sampled: to enforce its limit, or only to report its peak. */
#define ENFORCE_EVERY_MS 10
#define OBSERVE_EVERY_MS 50
/* A resident that uses no CPU is sampled less and less often, down to this. */
#define IDLE_EVERY_MS 500
/* How often the cell's threads are sampled, and how soon again when its time may be up. */
#define TIME_EVERY_MS 50
#define TIME_AGAIN_MS 5
/* For a job that ends sooner than this, the wait for a core is not measured, since that would slow
 * it. */
#define QUICK_MS 10
#define STACK_GAP_BYTES 4096

typedef struct {
    const cell_profile_t *profile;
    pid_t job_pid;
    int job_pidfd;
    int proc_fd; /* This is 0 until it is needed, since most jobs end before that. */
    intercepted_t seen;
    unmapped_t unmapped;
    threads_t threads;
    job_clock_t clock;
    control_t ended;
    int status;
    fault_t *fault;
} init_t;

/* A cell on disk can be built ahead only so far, since its mounts depend on its job. */
static int enter_disk(init_t *self)
{
    CLEANUP(fd_close) int disk_fd = overlay_open_disk(self->fault);
    if (disk_fd < 0 || mounts_enter_cell(self->profile, self->fault) < 0)
        return fault_code(self->fault);
    control_t control;
    do { /* Any other message is late, and was meant for the previous cell. */
        if (control_receive(self->profile->control_fd, &control, NULL) < 0)
            return self->fault->code = -EPIPE;
    } while (control.kind != CONTROL_MOUNT);
    return overlay_mount(disk_fd, &control.overlay, self->fault);
}

static int enter_box(init_t *self)
{
    CLEANUP(fd_close) int layers_fd = overlay_open_disk(self->fault);
    if (layers_fd < 0 || mounts_enter_cell(self->profile, self->fault) < 0)
        return fault_code(self->fault);
    return box_root_mount(layers_fd, self->fault);
}

static int enter_mounts(init_t *self)
{
    if (self->profile->disk_folder)
        return enter_disk(self);
    return profile_is_box(self->profile) ? enter_box(self)
                                         : mounts_enter_cell(self->profile, self->fault);
}

static int build(init_t *self)
{
    /* A signal to "my process group" must not reach the zygote's. */
    if (setpgid(0, 0) < 0)
        return fault_errno(self->fault, "cannot start a process group");
    bool bounds_tcp = self->profile->is_sampled && self->profile->network != NETWORK_NONE;
    if ((bounds_tcp && unmapped_bound_tcp(self->fault) < 0) || enter_mounts(self) < 0)
        return fault_code(self->fault);
    if (!self->profile->is_resident &&
        job_clock_open(&self->clock, self->profile->toolchains != NULL, self->fault) < 0)
        return fault_code(self->fault);
    self->job_pid = interpreter_fork();
    if (self->job_pid == 0)
        job_process_main(self->profile);
    if (self->job_pid < 0 || (self->job_pidfd = pidfd_open(self->job_pid, 0)) < 0)
        return fault_errno(self->fault, "cannot fork the job process");
    return 0;
}

typedef enum {
    EVENT_NONE,
    EVENT_JOB_ENDED,
    EVENT_CONTROL,
    EVENT_SLOT_GONE,
} init_event_t;

/* Waits for an event, and answers intercepted system calls meanwhile. A negative `timeout_ms` means
 * no limit. */
static init_event_t await(init_t *self, int timeout_ms, control_t *ret_control)
{
    struct pollfd fds[] = {{self->profile->control_fd, POLLIN},
                           {self->job_pidfd, POLLIN},
                           {self->profile->listener_fd, POLLIN}};
    for (int64_t until_ms = clock_ms() + timeout_ms; poll(fds, ARRAY_LEN(fds), timeout_ms) > 0;) {
        if (fds[0].revents)
            return control_receive(fds[0].fd, ret_control, NULL) < 0 ? EVENT_SLOT_GONE
                                                                     : EVENT_CONTROL;
        if (fds[1].revents)
            return EVENT_JOB_ENDED;
        intercept_answer(fds[2].fd, &self->seen);
        if (timeout_ms >= 0 && (timeout_ms = (int)(until_ms - clock_ms())) <= 0)
            break;
    }
    return EVENT_NONE;
}

static int await_start(init_t *self, control_t *ret_start)
{
    for (;;) {
        init_event_t event = await(self, -1, ret_start);
        if (event == EVENT_SLOT_GONE)
            return -EPIPE;
        if (event == EVENT_JOB_ENDED)
            return fault_set(self->fault, -ECHILD, "the cell ended before it had a job");
        /* Any other message is late, and was meant for the previous cell. */
        if (event == EVENT_CONTROL && ret_start->kind == CONTROL_START)
            return 0;
    }
}

static void reap(init_t *self, int flags)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, flags | __WALL)) > 0;)
        if (pid == self->job_pid)
            self->ended.wait_status = status;
}

static int proc_of(init_t *self)
{
    if (!self->proc_fd && (self->proc_fd = proc_mount(self->fault)) < 0)
        cell_fail(self->fault);
    return self->proc_fd;
}

/* A cell on disk may map files of any size, as a linker does. Under a cgroup the kernel would drop
 * those pages, so they do not count here either. */
static usage_t sample(init_t *self)
{
    usage_t usage = usage_sample(proc_of(self), 0);
    if (self->profile->disk_folder)
        usage.memory_bytes -= usage.disk_bytes;
    return usage;
}

/* The first estimate rests on some older figures, so an exact measurement confirms it before a
 * kill. */
static bool is_past_memory(init_t *self, const usage_t *usage, int64_t bytes_max)
{
    int proc_fd = proc_of(self);
    if (usage->memory_bytes + unmapped_sample(&self->unmapped, proc_fd, usage, bytes_max, false) <=
        bytes_max)
        return false;
    usage_t exact = sample(self);
    int64_t bytes =
        exact.memory_bytes + unmapped_sample(&self->unmapped, proc_fd, &exact, bytes_max, true);
    if (bytes > bytes_max)
        self->ended.memory_peak_bytes = MAX(self->ended.memory_peak_bytes, bytes);
    return bytes > bytes_max;
}

static int64_t time_used_ms(const init_t *self, const control_t *start, int64_t at_us)
{
    return (at_us - start->started_us - self->threads.waited.total_us) / 1000;
}

static int64_t time_left_ms(const init_t *self, const control_t *start, int64_t at_us)
{
    return start->timeout_ms + self->clock.overtime_ms - time_used_ms(self, start, at_us);
}

/* Returns ENDING_BY_ITSELF if the job may go on. */
static ending_t judge_time(init_t *self, const control_t *start)
{
    threads_t *threads = &self->threads;
    int64_t now_us = clock_us();
    job_clock_listen(&self->clock, start->timeout_ms);
    if (time_left_ms(self, start, now_us) > 0 &&
        now_us - threads->looked_us < TIME_EVERY_MS * 1000L)
        return ENDING_BY_ITSELF;
    threads_look(threads, proc_of(self), self->ended.cpu_us);
    bool has_run_enough = self->ended.cpu_us / 1000 >= start->timeout_ms;
    if ((now_us - start->started_us) / 1000 >= core_wait_deadline_ms(start->timeout_ms))
        return has_run_enough ? ENDING_TIMEOUT : ENDING_STARVED;
    /* The kernel has not yet counted a wait that is still going on. */
    bool is_unsure = threads->is_waiting && !has_run_enough;
    int64_t unsure_ms = is_unsure ? threads->waited.unexplained_us / 1000 : 0;
    job_clock_tell(&self->clock, time_used_ms(self, start, now_us) - unsure_ms, start->timeout_ms);
    return is_unsure || time_left_ms(self, start, now_us) > 0 ? ENDING_BY_ITSELF : ENDING_TIMEOUT;
}

/* Samples the cell until its job ends or passes a limit, and returns which. */
static ending_t watch(init_t *self, control_t *start)
{
    int64_t every_ms = start->memory_bytes_max ? ENFORCE_EVERY_MS : OBSERVE_EVERY_MS;
    for (ending_t ending = ENDING_BY_ITSELF;; ending = judge_time(self, start)) {
        if (ending != ENDING_BY_ITSELF)
            return ending;
        int64_t left_ms = time_left_ms(self, start, clock_us());
        control_t control;
        init_event_t event = await(self, (int)MAX(TIME_AGAIN_MS, MIN(left_ms, every_ms)), &control);
        if (event == EVENT_JOB_ENDED && clock_us() - start->started_us >= QUICK_MS * 1000L)
            threads_look(&self->threads, proc_of(self),
                         usage_sample(proc_of(self), INT64_MAX).cpu_us);
        if (event == EVENT_CONTROL && control.kind == CONTROL_LATE)
            start->started_us = control.started_us;
        else if (event != EVENT_NONE)
            return event == EVENT_JOB_ENDED ? ENDING_BY_ITSELF : ENDING_KILLED;

        reap(self, WNOHANG); /* Dead orphans would count against the limit on processes. */
        usage_t usage = sample(self);
        self->ended.cpu_us = MAX(self->ended.cpu_us, usage.cpu_us);
        if (start->memory_bytes_max && is_past_memory(self, &usage, start->memory_bytes_max))
            return ENDING_MEMORY;
        if (!start->memory_bytes_max || usage.memory_bytes <= start->memory_bytes_max)
            self->ended.memory_peak_bytes = MAX(self->ended.memory_peak_bytes, usage.memory_bytes);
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

static void send_sample(init_t *self)
{
    usage_t usage = usage_sample(proc_of(self), -1);
    control_send(self->profile->control_fd,
                 &(control_t){CONTROL_SAMPLE, .cpu_us = usage.cpu_us, usage.memory_bytes}, NULL);
}

/* Watches a box or a service. A resident has no time limit here, since the fleet says when it is to
 * end. */
static ending_t watch_resident(init_t *self, int64_t memory_bytes_max)
{
    for (int64_t every_ms = IDLE_EVERY_MS, cpu_us = 0;;) {
        control_t control;
        init_event_t event = await(self, (int)every_ms, &control);
        if (event == EVENT_JOB_ENDED)
            return ENDING_BY_ITSELF;
        if (event == EVENT_SLOT_GONE || (event == EVENT_CONTROL && control.kind == CONTROL_KILL))
            return ENDING_KILLED;
        if (event == EVENT_CONTROL && control.kind == CONTROL_SAMPLE)
            send_sample(self);
        reap(self, WNOHANG);
        if (!memory_bytes_max)
            continue;
        usage_t usage = usage_sample(proc_of(self), memory_bytes_max);
        if (is_past_memory(self, &usage, memory_bytes_max))
            return ENDING_MEMORY;
        bool is_busy =
            usage.cpu_us != cpu_us || (event == EVENT_CONTROL && control.kind == CONTROL_BUSY);
        every_ms = is_busy ? ENFORCE_EVERY_MS : MIN(2 * every_ms, IDLE_EVERY_MS);
        cpu_us = usage.cpu_us;
    }
}

static bool was_killed_from_outside(const init_t *self)
{
    int status = self->ended.wait_status;
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && self->profile->listener_fd >= 0 &&
           !self->profile->is_resident && !self->seen.may_kill_itself;
}

static int supervise(init_t *self)
{
    control_t start, *ended = &self->ended;
    int r = await_start(self, &start);
    if (r < 0)
        return r;
    self->unmapped = (unmapped_t){self->profile, &self->seen, start.given_bytes};
    self->threads = (threads_t){start.started_us, .is_ready = true};
    ended->ending = self->profile->is_resident ? watch_resident(self, start.memory_bytes_max)
                                               : watch(self, &start);
    ended->wall_us = MAX(clock_us() - start.started_us, 1);
    ended->core_wait_us = MIN(self->threads.waited.total_us, ended->wall_us);
    threads_free(&self->threads);

    /* Reaping what was left behind, rather than leaving that to the kernel, counts its usage. */
    siginfo_t any;
    reap(self, WNOHANG);
    if (waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
        intercept_kill_all();
        reap(self, 0);
    }
    remove_shared_memory();
    usage_t usage = usage_of_reaped();
    ended->cpu_us = MAX(ended->cpu_us, usage.cpu_us);
    /* The kernel's own peak includes mapped files. It stands in if a cell on disk had no sample. */
    if (!self->profile->disk_folder || ended->memory_peak_bytes == 0)
        ended->memory_peak_bytes = MAX(ended->memory_peak_bytes, usage.memory_bytes);
    if (ended->ending == ENDING_BY_ITSELF && start.memory_bytes_max &&
        ended->memory_peak_bytes > start.memory_bytes_max)
        ended->ending = ENDING_MEMORY; /* It passed its limit between two samples. */
    if (ended->ending == ENDING_BY_ITSELF && was_killed_from_outside(self))
        ended->ending = ENDING_KILLED_OUTSIDE;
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
    /* Init uses the rest of this stack while the zygote waits. So the job process runs on the main
     * stack, which grows and ends as a Python program expects. */
    char *stack = (char *)__builtin_frame_address(0) - STACK_GAP_BYTES;
    pid_t pid = clone(init_main, stack,
                      CLONE_VM | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC |
                          (profile->toolchains ? CLONE_NEWCGROUP : 0) |
                          (profile->network != NETWORK_NONE ? CLONE_NEWNET : 0) | SIGCHLD,
                      &init);
    if (pid < 0)
        return fault_errno(fault, "cannot create a cell's namespaces");
    /* CLONE_VFORK would wait in state D, which counts towards the host's load average. So we run
     * beside init until this call, which must stay within the gap and leave errno alone. It does:
     * no signal has a handler here, and the program's symbols are bound as it starts. */
    syscall(SYS_wait4, pid, NULL, 0, NULL);
    return init.status > 0 ? fault_set(fault, -ECHILD, "a cell's init was killed") : init.status;
}
