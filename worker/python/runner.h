/* Runs one job in the job process. The reflex can rewrite all of this, so it enforces nothing. */
#pragma once
#include "worker/cell/profile.h"
#include "worker/channel.h"

typedef struct {
    int channel_fd;
    bytes_t frames[FRAME_KIND_COUNT];
    char path[256]; /* of the source */
} cell_job_t;

/* Before Python starts: adds the built-in module `_reflex`. */
void runner_register(void);

/* In the zygote. On failure a Python exception is set. */
bool runner_prepare(const char *modules, const cell_profile_t *profile);

/* Reports over the channel, and exits. */
_Noreturn void runner_run(const cell_job_t *job);
