#include "worker/slot/slot.h"

#include <pthread.h>
#include <sched.h>

#include "base/process.h"
#include "worker/route.h"
#include "worker/slot/attempt.h"

#define TEND_EVERY_MS 30000
/* A slot waits for the broker for as long as the job is ours. */
#define FOREVER_MS (INT64_MAX / 4)

struct slot {
    outfit_t outfit;
    int core;
    mailbox_t *jobs;
    pthread_t thread;
};

static void *run_slot(void *argument)
{
    slot_t *self = argument;
    if (self->core >= 0) {
        cpu_set_t cores;
        CPU_ZERO(&cores);
        CPU_SET(self->core, &cores);
        sched_setaffinity(0, sizeof(cores), &cores);
    }
    for (int64_t tend_at_ms = 0; !mailbox_is_closed(self->jobs);) {
        if (clock_ms() >= tend_at_ms) {
            zygotes_tend(self->outfit.zygotes);
            tend_at_ms = clock_ms() + TEND_EVERY_MS;
        }
        job_t *job = mailbox_wait(self->jobs, TEND_EVERY_MS);
        if (job)
            attempt_serve(&self->outfit, job);
    }
    zygotes_destroy(&self->outfit.zygotes);
    return NULL;
}

static void release(slot_t **self_p)
{
    zygotes_destroy(&(*self_p)->outfit.zygotes);
    programs_destroy(&(*self_p)->outfit.programs);
    runtimes_destroy(&(*self_p)->outfit.runtimes);
    client_destroy(&(*self_p)->outfit.client);
    memory_free(self_p);
}

int slot_new(const host_t *host, int core, mailbox_t *jobs, mailbox_t *news, slot_t **ret_slot,
             fault_t *fault)
{
    slot_t *self = memory_new(1, sizeof(*self));
    *self = (slot_t){{host, news, .zygotes = zygotes_new(host), .programs = programs_new(),
                      .runtimes = runtimes_new(host)},
                     core,
                     jobs};
    client_options_t options = {worker_route(host->settings), FOREVER_MS, FOREVER_MS, -1};
    int r = client_new(&options, &self->outfit.client, fault);
    if (r == 0)
        r = process_start_thread(&self->thread, run_slot, self, fault);
    if (r < 0)
        release(&self);
    else
        *ret_slot = self;
    return r;
}

void slot_destroy(slot_t **self_p)
{
    if (!*self_p)
        return;
    pthread_join((*self_p)->thread, NULL);
    release(self_p);
}
