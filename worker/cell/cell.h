/* The parts of reflex-cell. worker/channel.h shows how its processes fit together. */
#pragma once
#include <sys/types.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Where the job's source is, and our own Python. */
#define SOURCE_FOLDER "/reflex"
#define SUPPORT_FOLDER "/usr/lib/reflex"
/* The only user and group inside. */
#define CELL_ID 1000

typedef struct {
    int control_fd;
    int64_t files_mb;
    int64_t processes_max;
    bool loopback; /* a network namespace for each cell, with loopback up */
    int landlock_abi;
} cell_profile_t;

/* Reports on standard error, where the slot looks when a zygote dies, and exits. */
_Noreturn void cell_fail(const fault_t *fault);

/* mounts.c. Once: replaces the root with the read-only runtime. Then for each cell: its own /proc
 * and its one writable file system. */
int mounts_build_root(fault_t *fault);
int mounts_enter_cell(const cell_profile_t *profile, fault_t *fault);

/* filter.c. Once, for the zygote and every cell. */
int filter_load(const cell_profile_t *profile, fault_t *fault);

/* landlock.c. The ruleset is made before a job comes, and enforced after. */
int landlock_abi(void);
int landlock_prepare(int abi, int *ret_ruleset_fd, fault_t *fault);
int landlock_enforce(int ruleset_fd, fault_t *fault);

/* pages.c. Once, when the zygote is warm. */
void pages_settle(void);

/* usage.c. What the living processes of this cell have used, from its /proc. */
typedef struct {
    int64_t cpu_us;
    int64_t memory_bytes;
} usage_t;
usage_t usage_sample(void);

/* init.c. Builds a cell and sees it through one job. Returns -EPIPE when the slot has gone. */
int init_serve_one(const cell_profile_t *profile, fault_t *fault);

/* occupant.c. Gives up every privilege, waits for a job and runs it. */
_Noreturn void occupant_main(const cell_profile_t *profile);
