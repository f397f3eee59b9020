/* Runs one job's Python in the job process, and reports the result over the channel. The reflex can
 * rewrite all of this, so it enforces nothing. */
#pragma once
#include "worker/cell/profile.h"
#include "worker/channel.h"

typedef struct {
    int channel_fd;
    bytes_t frames[FRAME_KIND_COUNT];
    char path[256]; /* The path of the source file. */
} cell_job_t;

/* Adds the built-in module `_reflex`. Call it before Python starts. */
void runner_register(void);

/* Imports `modules` in the zygote and warms the interpreter up. On failure a Python exception is
 * set. */
bool runner_prepare(const char *modules, const cell_profile_t *profile);

/* Runs the job, reports over the channel, and exits. */
_Noreturn void runner_run(const cell_job_t *job);
