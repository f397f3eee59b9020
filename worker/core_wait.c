#include "worker/core_wait.h"

/* Threads may wait one after another, or all at once, and the kernel's figures do not tell which.
 * Beyond the longest wait, theirs therefore count for at most this many times what the cell ran. */
#define WAITS_A_RUN_MAX 15
/* This is above WAITS_A_RUN_MAX, so that a job's own threads cannot carry it to the deadline. */
#define DEADLINE_TIMEOUTS 20
#define DEADLINE_EXTRA_MS 30000

/* `width` is how many threads would have run at once on an idle host. */
static double waited_for_others(const interval_t *interval, double seen_run_us, double width)
{
    double longest = 0, sum = 0, unseen_run_us = (double)interval->unseen_run_us;
    for (size_t i = 0; i < interval->thread_count; i++) {
        thread_time_t thread = interval->threads[i];
        double wait = (double)thread.wait_us - (seen_run_us - (double)thread.run_us) / width;
        longest = MAX(longest, wait);
        sum += MAX(wait, 0);
    }
    return MIN(sum, longest + WAITS_A_RUN_MAX * (seen_run_us + unseen_run_us));
}

void core_wait_add(core_wait_t *self, const interval_t *interval)
{
    double seen_run_us = 0, wait_us = 0, length_us = (double)MAX(interval->length_us, 1);
    for (size_t i = 0; i < interval->thread_count; i++) {
        seen_run_us += (double)interval->threads[i].run_us;
        wait_us += (double)interval->threads[i].wait_us;
    }
    double run_us = seen_run_us + (double)interval->unseen_run_us;
    double width = MAX(1, MIN((run_us + wait_us) / length_us, interval->cores));

    int64_t idle_us =
        MAX(self->unexplained_us + interval->length_us - (int64_t)(run_us / width), 0);
    /* If some threads' figures are lost, a cell that wanted a core at both samples is taken not to
     * have slept in between. */
    int64_t waited_us =
        interval->has_lost_threads && interval->stayed_ready
            ? MIN(idle_us, interval->length_us)
            : MIN(idle_us, (int64_t)waited_for_others(interval, seen_run_us, width));
    self->total_us += waited_us;
    self->unexplained_us =
        run_us > 0 ? MIN(idle_us - waited_us, interval->length_us) : idle_us - waited_us;
}

int64_t core_wait_deadline_ms(int64_t timeout_ms)
{
    return DEADLINE_TIMEOUTS * timeout_ms + DEADLINE_EXTRA_MS;
}
