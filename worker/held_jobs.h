/* The jobs that are leased to this worker, and their logs and results until a broker has
 * acknowledged them. Only the dispatcher's thread uses it.
 *
 * To hand a job back, the worker just forgets it: the broker takes back whatever a sync does not
 * list. */
#pragma once
#include "base/mailbox.h"
#include "worker/job.h"

typedef struct held_jobs held_jobs_t;

/* The slots take their job_t from `to_slots`. */
held_jobs_t *held_jobs_new(mailbox_t *to_slots);
void held_jobs_destroy(held_jobs_t **self_p);

/* Returns how many jobs are running, or waiting for a slot. */
int64_t held_jobs_unfinished(const held_jobs_t *self);
/* Returns how many updates are still to be acknowledged. */
size_t held_jobs_update_count(const held_jobs_t *self);

/* Both take ownership. The first also offers the job to the slots. */
void held_jobs_add(held_jobs_t *self, job_t *job);
void held_jobs_add_update(held_jobs_t *self, job_update_t *update);

/* Chooses the updates for the next sync, and returns their number. They are as many as fit, oldest
 * first, so that a job's logs never come after its result. */
size_t held_jobs_choose_updates(held_jobs_t *self);
/* Adds a sync's `logs`, `results` and `held` to an open map, for the first `count` updates. */
void held_jobs_pack(held_jobs_t *self, size_t count, packer_t *out);
/* Drops the first `count` updates, and the jobs whose results are among them. */
void held_jobs_acknowledge(held_jobs_t *self, size_t count);

/* Hands back the jobs that no slot has taken within `wait_ms` of their arrival, and returns whether
 * there were any. `*ret_next_ms` is when the next one will be due, or INT64_MAX. */
bool held_jobs_hand_back(held_jobs_t *self, int64_t wait_ms, int64_t now_ms, int64_t *ret_next_ms);
/* Stops the job that `lease` names. If a slot has the job, `interrupt` is called on it. Otherwise
 * the job is handed back, and this returns true. */
bool held_jobs_stop(held_jobs_t *self, wire_t *lease, void (*interrupt)(job_t *));
void held_jobs_drop_all(held_jobs_t *self);
