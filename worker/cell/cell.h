/* The parts of reflex-cell. worker/channel.h shows how its processes fit together. */
#pragma once
#include <sys/types.h>

#include "base/bytes.h"
#include "base/fault.h"
#include "worker/channel.h"

/* Where our own Python is, and what a profile may grant. */
#define SUPPORT_FOLDER "/fleet"
#define MEMORY_FOLDER "/memory"
#define RUNTIME_FOLDER "/runtime"
#define BINARIES_FOLDER "/usr/bin"
#define HOME_FOLDER "/home/user" /* of a box */
/* The only user and group inside. */
#define CELL_ID 1000
#define JOB_PID 2

typedef struct {
    int control_fd;
    int64_t files_mb, file_mb;
    int64_t processes_max;
    network_t network;
    const char *memory_folder, *runtime_folder, *binaries; /* on the host; or NULL */
    const char *toolchains; /* for a repository's cell, which may start any program; or NULL */
    bool is_resident;
    bool is_sampled; /* no cgroup limits its memory, so init does */
    int landlock_abi;
    int listener_fd;      /* see intercept.h; or -1 */
    int64_t socket_bytes; /* the most that a socket can hold */
} cell_profile_t;

static inline bool profile_is_box(const cell_profile_t *profile)
{
    return profile->is_resident && profile->toolchains;
}

/* Reports on standard error, where the slot looks when a zygote dies, and exits. */
_Noreturn void cell_fail(const fault_t *fault);

/* mounts.c. Once: replaces the root with the read-only runtime. Then for each cell: its own /proc
 * and its one writable file system. */
int mounts_build_root(const cell_profile_t *profile, fault_t *fault);
int mounts_enter_cell(const cell_profile_t *profile, fault_t *fault);
/* The dynamic loader's path, which every granted program names. */
const char *mounts_loader(void);

/* network.c. In a cell's own namespace: raises loopback and, for NETWORK_EXTERNAL, makes the device
 * whose frames the slot relays. */
int network_raise(network_t network, int *ret_tap_fd, fault_t *fault);

/* filter.c. Compiled once. It is loaded by the zygote, or by each resident's init. */
int filter_compile(const cell_profile_t *profile, buffer_t *program, fault_t *fault);
int filter_load(bytes_t program, fault_t *fault);

/* confine.c. For whoever has just made a user namespace: takes its one id. Later, before the first
 * cell in it: sets the limits that count for that namespace, and loads the filter. */
int confine_identity(uid_t uid, gid_t gid, fault_t *fault);
int confine_limits(const cell_profile_t *profile, bytes_t filter, fault_t *fault);

/* split.c. Splits a resident's cell off, and does not wait for it. -EPIPE when the worker has gone.
 */
int split_one(const cell_profile_t *profile, bytes_t filter);

/* landlock.c. The ruleset is made before a job comes, and enforced after. */
int landlock_abi(void);
int landlock_prepare(const cell_profile_t *profile, int *ret_ruleset_fd, fault_t *fault);
int landlock_enforce(int ruleset_fd, fault_t *fault);

/* pages.c. Once, when the zygote is warm. */
void pages_prepare_for_forks(void);

/* usage.c. What the processes of this cell have used. */
typedef struct {
    int64_t cpu_us;
    int64_t faults;
    int64_t memory_bytes; /* what the living ones have mapped, and their page tables */
    int64_t shared_bytes; /* the part of that which is files or shared memory */
} usage_t;
/* Of those that init has reaped. The memory is the peak of the largest. */
usage_t usage_of_reaped(void);
/* Pages that are shared are split between processes only if the sum would be above `exact_above`,
 * which costs far more. 0 asks for that where there are several, and -1 always. */
usage_t usage_sample(int proc_fd, int64_t exact_above);

/* init.c. Builds a cell and sees it through one job. Returns -EPIPE when the slot has gone. */
int init_serve_one(const cell_profile_t *profile, fault_t *fault);
/* The same, for a process that is PID 1 of the cell's namespaces already. */
int init_serve_here(const cell_profile_t *profile, fault_t *fault);

/* job_process.c. Gives up every privilege, waits for a job and runs it. */
_Noreturn void job_process_main(const cell_profile_t *profile);
