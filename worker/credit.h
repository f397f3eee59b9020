/* Decides how many more jobs a worker asks for, which the protocol calls its credit. The dispatcher
 * calls it. It does no I/O but to log, and has no clock.
 *
 * Besides a job for each slot, a worker takes as many jobs as it has just finished. So quick jobs
 * come and go in batches, and slow ones wait in the fleet's queue, where any worker can take them.
 */
#pragma once
#include "base/base.h"

#define CREDIT_AHEAD_MAX 128

/* Starts as {slots}. */
typedef struct {
    int64_t slots;
    int64_t finish_times_ms[CREDIT_AHEAD_MAX]; /* A ring of the latest times. */
    size_t finish_count;
    char *trouble; /* Why the last job could get no cell, or NULL. */
    int64_t rest_until_ms;
} credit_t;

void credit_free(credit_t *self);

/* Notes that a slot is done with a job. `trouble` says why the job got no cell, or is NULL. */
void credit_note_finish(credit_t *self, const char *trouble, int64_t now_ms);

/* Returns how many jobs to ask for, when the worker has `unfinished` jobs already. */
int64_t credit_wanted(const credit_t *self, int64_t unfinished, int64_t now_ms);
/* Returns whether the slots will soon be idle unless more jobs come. */
bool credit_is_running_low(const credit_t *self, int64_t unfinished, int64_t now_ms);
