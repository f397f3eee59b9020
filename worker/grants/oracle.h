/* The model, as one job may use it. The slot makes the calls, so the key stays outside the cell and
 * the count of tokens is not the reflex's own. */
#pragma once
#include "model/model.h"

/* Starts with the first three. */
typedef struct {
    const settings_t *settings;
    bool is_granted;
    const char *model; /* that the reflex has pinned; or NULL */
    int64_t tokens;    /* spent so far */
} oracle_t;

/* Appends the frame that replies to a FRAME_QUESTION. */
void oracle_reply(oracle_t *self, bytes_t question, const stop_t *stop, buffer_t *out);
