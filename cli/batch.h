/* The runs that one command submits or waits for. */
#pragma once
#include "cli/inputs.h"
#include "cli/invocation.h"
#include "cli/targets.h"
#include "cli/view/run.h"

typedef struct {
    invocation_t *invocation;
    int64_t *ids;
    size_t count;
    size_t delivered;
    bool *is_own;            /* for each run, whether this command made it; NULL if it made none */
    bool verified, simulate; /* how to submit them */
    bool has_plain_runs;     /* and not only suites or other jobs, which the run log leaves out */
    bool has_waited;         /* for room in the queue */
} batch_t;

void batch_free(batch_t *self);

/* From the command's arguments. */
int batch_parse_ids(batch_t *self);

/* A run for each target with each input, under the command's --timeout, --key and --on. It waits
 * for room in the queue, unless there is --no-wait. From here on, Ctrl-C makes a call fail with
 * -EINTR. */
int batch_submit(batch_t *self, const targets_t *targets, inputs_t *inputs);

/* The jobs that one request makes, on a session that is connected. From here on SIGTERM, by which a
 * CI server stops a step, is the same as Ctrl-C. */
int batch_start(batch_t *self, op_t op, const packer_t *arguments);

/* Returns an exit status or a fault. */
typedef int batch_visit_t(void *context, const run_t *run);

/* Gives each run to `visit`, in order, and returns the highest status. With `wait`, each once it
 * has finished; and Ctrl-C ends the wait. Workspace files follow the states that are seen. */
int batch_collect(batch_t *self, bool wait, batch_visit_t *visit, void *context);

/* Cancels the runs not yet delivered; `cancelled`, if given, gets a flag for each run. */
int batch_cancel(batch_t *self, bool *cancelled);

/* Passes a command's result on. If that is Ctrl-C, first cancels the unfinished runs that this
 * command made. Those that it only watched, or found again by --key, go on. */
int batch_conclude(batch_t *self, int result);
/* Passes a command's result on, having brought the workspace's run log and trust scores up to date.
 */
int batch_update_workspace(batch_t *self, int result);
