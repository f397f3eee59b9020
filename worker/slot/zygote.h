/* A slot's end of one zygote. The zygote always has its next cell built and waiting. */
#pragma once
#include "worker/channel.h"
#include "worker/grants/zygote_profile.h"
#include "worker/host.h"

/* Every failure here is -ECHILD: the fault of this zygote or this host, and never of a job. */
typedef struct zygote zygote_t;

/* Returns before it is warm. */
int zygote_new(const host_t *host, profile_t profile, zygote_t **ret_zygote, fault_t *fault);
void zygote_destroy(zygote_t **self_p);
bool zygote_has_ended(const zygote_t *self);

/* Gives what stands for a zygote of one resident's cell. Any thread may ask. Returns -EPIPE if
 * `self` has died. */
int zygote_split(const zygote_t *self, const host_t *host, int64_t files_mb, zygote_t **ret_zygote,
                 fault_t *fault);

/* Builds one cell, to show that this host can. */
int zygote_probe(const host_t *host, profile_t profile, int *ret_landlock_abi, fault_t *fault);

typedef struct {
    zygote_t *zygote;
    int control_fd; /* borrowed; readable when cell_finish() will not wait */
    int fds[CELL_FD_COUNT];
    int landlock_abi;
    int64_t started_us;
} cell_t;

#define CELL_NONE ((cell_t){.fds = {-1, -1, -1, -1, -1}})

/* After any failure of these the zygote is of no more use. An opened cell must be started. */
int cell_open(zygote_t *zygote, cell_t *cell, fault_t *fault);
int cell_start(cell_t *self, int64_t timeout_ms, int64_t memory_bytes, fault_t *fault);
/* If the job process dies while reading the job, cell_finish() says why. */
void cell_send_job(cell_t *self, bytes_t job);
void cell_kill(cell_t *self);
/* For a resident. Sampling fills in `cpu_us` and `memory_peak_bytes`, or is false if it has ended.
 */
void cell_note_busy(cell_t *self);
bool cell_sample(cell_t *self, control_t *ret_sample);
int cell_finish(cell_t *self, control_t *ret_ended, fault_t *fault);
void cell_close(cell_t *self);
