/* Tells a job how much of its time limit it has used, as init counts it: without the time that it
 * waited for a core. reflex_cell/clock.py is the other end. Only a repository's jobs and a reflex's
 * evidence job keep that end.
 *
 * A test is known to hang only once the limit has come, and the tests after it have yet to run.
 * So a repository's job may ask for overtime, which is as long as the limit and a few seconds more.
 * It then holds its command to the limit itself. The command cannot reach the socket. */
#pragma once
#include "base/fault.h"
#include "worker/channel.h"

/* The job process's end of the socket. */
#define JOB_CLOCK_FD (CHANNEL_FD + 1)

typedef struct {
    int fd; /* This is init's end, or 0 in a cell that has no clock. */
    bool allows_overtime;
    int64_t overtime_ms;
} job_clock_t;

/* Init calls this before it forks the job process. */
int job_clock_open(job_clock_t *self, bool allows_overtime, fault_t *fault);

/* Takes the job's latest request: a byte of 1 asks for overtime, and one of 0 gives it back. If the
 * job has closed its end, this closes init's. */
void job_clock_listen(job_clock_t *self, int64_t timeout_ms);

/* Sends four int64_t: the time used, the limit, the limit with overtime, and clock_ms(). It never
 * waits. */
void job_clock_tell(const job_clock_t *self, int64_t used_ms, int64_t timeout_ms);
