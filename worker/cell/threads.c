#include "worker/cell/threads.h"

#include <sched.h>

#include "worker/cell/proc.h"

#define STAT_STATE 3

void threads_free(threads_t *self)
{
    if (self->items)
        explicit_bzero(self->items, self->count * sizeof(*self->items));
    memory_free(&self->items);
    self->count = 0;
}

static int compare_ids(const void *a, const void *b)
{
    long left = ((const thread_t *)a)->id, right = ((const thread_t *)b)->id;
    return (left > right) - (left < right);
}

/* The file has nanoseconds on a core, and then nanoseconds in line for one. */
static void add_thread(threads_t *self, int proc_fd, long id)
{
    proc_file_t file;
    proc_read(proc_fd, id, "schedstat", &file);
    if (!file.text[0])
        return;
    char *rest;
    thread_t thread = {id, {strtoll(file.text, &rest, 10) / 1000}};
    thread.time.wait_us = strtoll(rest, NULL, 10) / 1000;
    self->items = memory_grow(self->items, self->count, sizeof(thread));
    self->items[self->count++] = thread;
}

static void add_all(threads_t *self, int proc_fd)
{
    CLEANUP(proc_list_close) DIR *processes = proc_list(proc_fd, 0, "");
    for (long pid; (pid = proc_next_process(processes));) {
        CLEANUP(proc_list_close) DIR *ids = proc_list(proc_fd, pid, "task");
        for (long id; (id = proc_list_next(ids)) >= 0;)
            add_thread(self, proc_fd, id);
    }
    if (self->count > 0)
        qsort(self->items, self->count, sizeof(*self->items), compare_ids);
}

/* Returns the fewest cores that any thread may use, since a job that crowds its threads onto one
 * core has only itself to wait for. */
static int count_cores(const threads_t *self)
{
    int fewest = CPU_SETSIZE;
    for (size_t i = 0; i < self->count; i++) {
        cpu_set_t cores;
        if (sched_getaffinity((pid_t)self->items[i].id, sizeof(cores), &cores) == 0)
            fewest = MIN(fewest, CPU_COUNT(&cores));
    }
    return fewest == CPU_SETSIZE ? 1 : fewest;
}

static bool is_any_ready(const threads_t *self, int proc_fd)
{
    CLEANUP(proc_file_wipe) proc_file_t file;
    for (size_t i = 0; i < self->count; i++) {
        proc_read(proc_fd, self->items[i].id, "stat", &file);
        if (proc_stat_field(&file, STAT_STATE)[0] == 'R')
            return true;
    }
    return false;
}

/* Returns NULL for a new thread. If a thread's figures have fallen, it is a new thread that has an
 * old one's id. */
static const thread_t *find(const threads_t *self, const thread_t *thread)
{
    const thread_t *known =
        self->count > 0 ? bsearch(thread, self->items, self->count, sizeof(*thread), compare_ids)
                        : NULL;
    return known && known->time.run_us <= thread->time.run_us &&
                   known->time.wait_us <= thread->time.wait_us
               ? known
               : NULL;
}

void threads_look(threads_t *self, int proc_fd, int64_t cpu_us)
{
    CLEANUP(threads_free) threads_t before = *self;
    self->items = NULL;
    self->count = 0;
    self->looked_us = clock_us();
    add_all(self, proc_fd);
    self->is_ready = is_any_ready(self, proc_fd);

    CLEANUP(memory_free) thread_time_t *times = memory_new(self->count + 1, sizeof(*times));
    size_t known_count = 0;
    for (size_t i = 0; i < self->count; i++) {
        const thread_t *known = find(&before, &self->items[i]);
        thread_time_t now = self->items[i].time, then = known ? known->time : (thread_time_t){0};
        times[i] = (thread_time_t){now.run_us - then.run_us, now.wait_us - then.wait_us};
        self->seen_run_us += times[i].run_us;
        known_count += known != NULL;
    }
    self->unseen_run_us = MAX(self->unseen_run_us, cpu_us - self->seen_run_us);

    interval_t interval = {
        .length_us = self->looked_us - before.looked_us,
        .cores = count_cores(self),
        .threads = times,
        .thread_count = self->count,
        .has_lost_threads =
            known_count < before.count || self->unseen_run_us > before.unseen_run_us,
        .unseen_run_us = self->unseen_run_us - before.unseen_run_us,
        .stayed_ready = before.is_ready && self->is_ready,
    };
    core_wait_add(&self->waited, &interval);
    int64_t run_us = self->seen_run_us - before.seen_run_us + interval.unseen_run_us;
    self->is_waiting = self->is_ready && run_us < interval.length_us / 2;
}
