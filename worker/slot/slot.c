#include "worker/slot/slot.h"

#include <pthread.h>
#include <sched.h>

#include "base/process.h"
#include "worker/route.h"
#include "worker/slot/attempt.h"

#define MAINTAIN_EVERY_MS 30000
/* A slot waits for the broker for as long as the job is ours. */
#define FOREVER_MS (INT64_MAX / 4)

struct slot {
    slot_resources_t resources;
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
    for (int64_t maintain_at_ms = 0; !mailbox_is_closed(self->jobs);) {
        if (clock_ms() >= maintain_at_ms) {
            zygotes_maintain(self->resources.zygotes);
            maintain_at_ms = clock_ms() + MAINTAIN_EVERY_MS;
        }
        job_t *job = mailbox_wait(self->jobs, MAINTAIN_EVERY_MS);
        if (job)
            attempt_serve(&self->resources, job);
    }
    zygotes_destroy(&self->resources.zygotes);
    return NULL;
}

static void release(slot_t **self_p)
{
    zygotes_destroy(&(*self_p)->resources.zygotes);
    source_cache_destroy(&(*self_p)->resources.source_cache);
    runtimes_destroy(&(*self_p)->resources.runtimes);
    client_destroy(&(*self_p)->resources.client);
    memory_free(self_p);
}

int slot_new(const host_t *host, int core, mailbox_t *jobs, mailbox_t *updates, slot_t **ret_slot,
             fault_t *fault)
{
    slot_t *self = memory_new(1, sizeof(*self));
    *self = (slot_t){{host, updates, .zygotes = zygotes_new(host),
                      .source_cache = source_cache_new(), .runtimes = runtimes_new(host)},
                     core,
                     jobs};
    client_options_t options = {worker_route(host->settings), FOREVER_MS, FOREVER_MS, -1};
    int r = client_new(&options, &self->resources.client, fault);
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
