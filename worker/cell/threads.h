/* Samples how long each of a cell's threads has run and waited, for worker/core_wait.h. The cell's
 * init calls it while a job runs. */
#pragma once
#include "worker/core_wait.h"

typedef struct {
    long id;
    thread_time_t time; /* The totals since the thread began. */
} thread_t;

typedef struct {
    /* The time of the last sample; at first, the time when the job started. */
    int64_t looked_us;
    core_wait_t waited;
    bool is_ready;   /* Some thread was on a core, or waiting for one. */
    bool is_waiting; /* The cell was ready, and had hardly run since the previous sample. */

    thread_t *items; /* They are sorted by id. */
    size_t count;
    int64_t seen_run_us, unseen_run_us;
} threads_t;

void threads_free(threads_t *self);

/* Takes a sample. `cpu_us` is all that the cell has used, including threads that have ended. */
void threads_look(threads_t *self, int proc_fd, int64_t cpu_us);
