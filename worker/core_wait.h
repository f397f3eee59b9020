/* Works out how long a cell has waited for a core because other processes had it. That time is not
 * the job's, so the time limit leaves it out. These functions are pure: a cell's init reads the
 * kernel's figures in worker/cell/threads.c, and passes them in.
 *
 * * * The kernel counts how long each thread ran, and how long it was ready to run and did not. A
 * thread also waits while the cell's other threads run, and that is the job's own doing. So a cell
 * that keeps its cores busy gets no extra time, and neither does a cell that sleeps. */
#pragma once
#include "base/base.h"

typedef struct {
    int64_t run_us, wait_us;
} thread_time_t;

/* What a cell did between two samples. */
typedef struct {
    int64_t length_us;
    int cores; /* How many cores the cell may use. */
    const thread_time_t *threads;
    size_t thread_count;
    /* A thread's figures vanish when it ends. Only the time that it ran is still known, from its
     * parent's figures. */
    bool has_lost_threads;
    int64_t unseen_run_us;
    bool stayed_ready; /* At both samples, some thread was on a core or waiting for one. */
} interval_t;

typedef struct {
    int64_t total_us;
    /* The kernel counts a wait only when it ends, so a later wait may account for this much earlier
     * time. */
    int64_t unexplained_us;
} core_wait_t;

void core_wait_add(core_wait_t *self, const interval_t *interval);

/* Returns how long after its start a job is stopped, however much of that time it has waited. */
int64_t core_wait_deadline_ms(int64_t timeout_ms);
