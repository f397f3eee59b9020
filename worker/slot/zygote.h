/* The worker's end of one zygote, which is a running reflex-cell, and of the cell that it has
 * built. A zygote of jobs always has its next cell built and waiting. Slots and residents call
 * these functions, and worker/channel.h describes the messages that they send. */
#pragma once
#include "worker/channel.h"
#include "worker/grants/zygote_profile.h"
#include "worker/host.h"

/* Every failure here is -ECHILD, which means a fault of this zygote or this host, and never of a
 * job. */
typedef struct zygote zygote_t;

/* Starts a zygote, and returns without waiting for its imports. */
int zygote_new(const host_t *host, profile_t profile, zygote_t **ret_zygote, fault_t *fault);
void zygote_destroy(zygote_t **self_p);
bool zygote_has_ended(const zygote_t *self);
/* Returns the process from which the zygote and its cell descend. */
pid_t zygote_launcher(const zygote_t *self);

/* Has a zygote of residents fork one cell. `*ret_zygote` is then a handle to that cell alone, which
 * is used as a zygote of jobs is. Any thread may call this. It returns -EPIPE if `self` has
 * died. */
int zygote_split(const zygote_t *self, const host_t *host, int64_t files_mb, zygote_t **ret_zygote,
                 fault_t *fault);

/* Builds one cell, to show that this host can. */
int zygote_probe(const host_t *host, profile_t profile, int *ret_landlock_abi, fault_t *fault);

typedef struct {
    zygote_t *zygote;
    /* This is borrowed from the zygote. It is readable when cell_finish() will not wait. */
    int control_fd;
    int fds[CELL_FD_COUNT];
    int landlock_abi;
    int64_t started_us;
    overlay_t overlay; /* For a zygote that is `on_disk`, fill this in before cell_open(). */
} cell_t;

#define CELL_NONE ((cell_t){.fds = {-1, -1, -1, -1, -1, -1}})

/* After any of these has failed, the zygote is of no more use. An opened cell must be started. */
int cell_open(zygote_t *zygote, cell_t *cell, fault_t *fault);
int cell_start(cell_t *self, int64_t timeout_ms, int64_t memory_bytes, fault_t *fault);
/* If the job process dies while reading the job, cell_finish() says why. */
void cell_send_job(cell_t *self, bytes_t job);
void cell_kill(cell_t *self);
/* These two are for residents. The first tells init that work has come. The second fills in
 * `cpu_us` and `memory_peak_bytes`, or returns false if the cell has ended. */
void cell_note_busy(cell_t *self);
bool cell_sample(cell_t *self, control_t *ret_sample);
/* Waits for init to say that every process of the cell is dead. */
int cell_finish(cell_t *self, control_t *ret_ended, fault_t *fault);
void cell_close(cell_t *self);
