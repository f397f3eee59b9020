/* A batch is the list of runs that one command submits or waits for. This module submits the runs
 * in as many requests as they need, collects their results in order, and cancels them after Ctrl-C.
 *
 * A command calls batch_submit() or batch_parse_ids(), then batch_collect(), and passes its result
 * through batch_conclude(). */
#pragma once
#include "cli/inputs.h"
#include "cli/invocation.h"
#include "cli/targets.h"
#include "cli/view/run.h"

typedef struct {
    invocation_t *invocation;
    int64_t *ids;
    size_t count;
    /* The runs before this index have been given to the command. */
    size_t delivered;
    int status;              /* the highest exit status of those runs */
    bool *is_own;            /* for each run, whether this command made it; NULL if it made none */
    bool verified, simulate; /* how to submit them */
    /* Whether any job is a reflex's run. The workspace's run log has no suites or other jobs. */
    bool has_plain_runs;
    bool has_waited; /* whether the user has been told that the fleet is busy */
} batch_t;

void batch_free(batch_t *self);

/* Takes the batch's ids from the command's arguments. */
int batch_parse_ids(batch_t *self);

/* Submits a run for each target with each input, under the command's --timeout, --key and --on.
 * While the queue is full it waits, unless there is --no-wait. From here on, Ctrl-C makes a request
 * fail with -EINTR. */
int batch_submit(batch_t *self, const targets_t *targets, inputs_t *inputs);

/* A visitor returns an exit status, or the negative code of a fault. */
typedef int batch_visit_t(void *context, const run_t *run);

/* Gives each run to `visit`, in order, and returns the highest status. With `wait`, it waits for
 * each run to finish first, and Ctrl-C ends that wait. It also moves the workspace's files if a run
 * shows that a reflex's state has changed. */
int batch_collect(batch_t *self, bool wait, batch_visit_t *visit, void *context);

/* Fails with -ENOENT unless the fleet knows the run at this index. */
int batch_check_exists(const batch_t *self, size_t index);

/* Cancels the runs that have not been delivered. `cancelled`, unless it is NULL, gets a flag for
 * each run, which is false if the run had finished. */
int batch_cancel(batch_t *self, bool *cancelled);

/* Returns the command's `result`. If that is -EINTR, for Ctrl-C, it first cancels the unfinished
 * runs that this command made. Runs that the command only watched, or found again by --key, go
 * on. */
int batch_conclude(batch_t *self, int result);
/* Brings the workspace's run log and trust scores up to date, and returns the command's
 * `result`. */
int batch_update_workspace(batch_t *self, int result);
