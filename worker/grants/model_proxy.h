/* The model proxy answers one job's calls of llm(). It runs on the slot's thread, so the model's
 * key stays outside the cell and the reflex cannot alter the count of tokens. */
#pragma once
#include "model/model.h"
#include "worker/job.h"
#include "worker/secrets/mask.h"

typedef struct {
    const settings_t *settings;
    const job_t *job;
    const mask_t *mask; /* It keeps the job's secrets out of its prompts. */
    int64_t tokens;     /* The tokens that the job has spent so far. */
} model_proxy_t;

/* Returns the body of the job's FRAME_MODEL. Replies are simulated only outside production. */
bytes_t model_proxy_mode(const job_t *job);

/* Appends the frame that replies to a FRAME_QUESTION. */
void model_proxy_reply(model_proxy_t *self, bytes_t question, const stop_t *stop, buffer_t *out);
