#include "worker/held_jobs.h"

#include <czmq.h>

#include "proto/bounds.h"

struct held_jobs {
    mailbox_t *to_slots;
    zlistx_t *jobs;    /* job_t, in the order of their arrival */
    zlistx_t *updates; /* job_update_t, likewise */
    int64_t unfinished;
};

held_jobs_t *held_jobs_new(mailbox_t *to_slots)
{
    held_jobs_t *self = memory_new(1, sizeof(*self));
    *self = (held_jobs_t){to_slots, zlistx_new(), zlistx_new()};
    zlistx_set_destructor(self->jobs, (zlistx_destructor_fn *)job_destroy);
    zlistx_set_destructor(self->updates, (zlistx_destructor_fn *)job_update_destroy);
    return self;
}

void held_jobs_destroy(held_jobs_t **self_p)
{
    if (!*self_p)
        return;
    zlistx_destroy(&(*self_p)->updates);
    zlistx_destroy(&(*self_p)->jobs);
    memory_free(self_p);
}

int64_t held_jobs_unfinished(const held_jobs_t *self)
{
    return self->unfinished;
}

size_t held_jobs_update_count(const held_jobs_t *self)
{
    return zlistx_size(self->updates);
}

void held_jobs_add(held_jobs_t *self, job_t *job)
{
    zlistx_add_end(self->jobs, job);
    self->unfinished++;
    mailbox_put(self->to_slots, job);
}

void held_jobs_add_update(held_jobs_t *self, job_update_t *update)
{
    zlistx_add_end(self->updates, update);
    if (update->is_result) {
        update->job->started = update->job->finished = true;
        self->unfinished--;
    }
}

size_t held_jobs_choose_updates(held_jobs_t *self)
{
    size_t count = 0, size = 0;
    LIST_EACH (job_update_t, update, self->updates) {
        if (count == SYNC_ITEMS_MAX || size >= MESSAGE_BYTES_FULL)
            break;
        count++;
        size += update->item.buffer.size;
        if (update->is_result)
            update->job->reported = true;
    }
    return count;
}

static void pack_updates(held_jobs_t *self, size_t count, bool results, packer_t *out)
{
    pack_array(out, results ? "results" : "logs");
    LIST_EACH (job_update_t, update, self->updates) {
        if (count-- == 0)
            break;
        if (update->is_result == results && update->item.buffer.size > 0)
            pack_encoded(out, NULL, packer_bytes(&update->item));
    }
    pack_end(out);
}

void held_jobs_pack(held_jobs_t *self, size_t count, packer_t *out)
{
    pack_updates(self, count, false, out);
    pack_updates(self, count, true, out);
    pack_array(out, "held");
    LIST_EACH (job_t, job, self->jobs) {
        if (!job->reported) {
            job_begin_item(job, out);
            pack_end(out);
        }
    }
    pack_end(out);
}

static void forget(held_jobs_t *self, job_t *job)
{
    self->unfinished -= !job->finished;
    zlistx_delete(self->jobs, zlistx_find(self->jobs, job));
}

void held_jobs_acknowledge(held_jobs_t *self, size_t count)
{
    for (; count > 0; count--) {
        CLEANUP(job_update_destroy) job_update_t *update = zlistx_detach(self->updates, NULL);
        if (update->is_result)
            forget(self, update->job);
    }
}

/* Returns false if a slot has taken the job already. */
static bool hand_back(held_jobs_t *self, job_t *job)
{
    job->started = job->started || !mailbox_withdraw(self->to_slots, job);
    if (job->started)
        return false;
    forget(self, job);
    return true;
}

bool held_jobs_hand_back(held_jobs_t *self, int64_t wait_ms, int64_t now_ms, int64_t *ret_next_ms)
{
    bool any = false;
    job_t *job = zlistx_first(self->jobs);
    while (job && (job->started || now_ms >= job->received_ms + wait_ms)) {
        bool is_gone = hand_back(self, job);
        any |= is_gone;
        job = is_gone ? zlistx_first(self->jobs) : zlistx_next(self->jobs);
    }
    *ret_next_ms = job ? job->received_ms + wait_ms : INT64_MAX;
    return any;
}

bool held_jobs_stop(held_jobs_t *self, wire_t *lease, void (*interrupt)(job_t *))
{
    LIST_EACH (job_t, job, self->jobs) {
        if (job->id != wire_int(lease, "job") || job->attempt != wire_int(lease, "attempt"))
            continue;
        if (hand_back(self, job))
            return true;
        interrupt(job);
        break;
    }
    return false;
}

void held_jobs_drop_all(held_jobs_t *self)
{
    LIST_EACH (job_t, job, self->jobs)
        job_drop(job);
}
