/* One cell, from its opening to its outcome. Most jobs take one. A job in a repository may first
 * need one that unpacks its tree (kept_tree.h), and one that builds its layer (layer.h). */
#pragma once
#include "base/kind.h"
#include "worker/grants/model_proxy.h"
#include "worker/grants/proxy.h"
#include "worker/grants/tap_bridge.h"
#include "worker/slot/logs.h"
#include "worker/slot/outcome.h"
#include "worker/slot/resources.h"

/* Any job in a repository may need its tree unpacked, so each of their zygotes imports this. */
#define UNPACKING_MODULE "reflex_cell.repository.unpacking"

/* What all the cells of one attempt share. */
typedef struct {
    const slot_resources_t *slot;
    const job_t *job;
    const kind_traits_t *kind;
    const chunk_store_t *chunks; /* This reads through the worker's cache of chunks. */
    logs_t logs[2];              /* standard output, then standard error */
    model_proxy_t model_proxy;
} job_context_t;

typedef struct cell_run cell_run_t;
struct cell_run {
    /* The caller fills these in, after starting from cell_run_of(). */
    job_context_t *context;
    const kind_traits_t *kind; /* The cell comes from this kind's zygote. */
    profile_t profile;         /* what it is granted */
    overlay_t overlay;         /* for a kind that is in a repository, all but `job` */
    terms_t terms;
    /* This writes the cell's files, and may start `proxy`. It may be called for a second cell. */
    int (*fill)(cell_run_t *self, fault_t *fault);
    void *argument; /* for `fill` */

    cell_t cell;
    job_folder_t folder;
    tap_bridge_t *bridge;
    proxy_t *proxy;
    bool started;        /* The cell was given the job. */
    bool has_met_outage; /* as proxy_has_met_outage() says */
    buffer_t lacked;     /* as proxy_lacked_grant() says */
    control_t ended;
    report_t report;
};

/* Returns a run under the job's own limits. */
cell_run_t cell_run_of(job_context_t *context, const kind_traits_t *kind);
/* Closes the cell, and discards what it has left on the disk. */
void cell_run_free(cell_run_t *self);

/* Runs the cell on `frames`, which are one FRAME_JOB, and leaves its outcome in `report`. */
int cell_run_execute(cell_run_t *self, bytes_t frames, fault_t *fault);

/* Runs a cell that prepares for the job: it calls run() of `module`, under the set-up's time limit.
 * It fails if the job was revoked or the host is to blame. Any other outcome is in `report`. */
int cell_run_prepare(cell_run_t *self, const char *module, bytes_t inputs, fault_t *fault);

/* Writes a small file in the cell's /sandbox. It is for `fill`. */
int cell_run_write(const cell_run_t *self, const char *name, bytes_t content, fault_t *fault);
/* Moves the `paths` of /sandbox that the cell wrote into a draft, and returns how many there were.
 * NULL ends the list. Nothing else of /sandbox can be read afterwards. */
int cell_run_keep(cell_run_t *self, const char *const *paths, const disk_entry_t *draft,
                  fault_t *fault);
