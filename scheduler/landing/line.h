/* What a lander knows of its project: the tip, who waits for it, and the landings in line. The
 * lander reads all that again before each action. It also remembers here which commits it has made
 * in its mirror, for as long as their landings are in line. */
#pragma once
#include <czmq.h>

#include "rules/landing/queue.h"
#include "scheduler/landing/claim.h"
#include "scheduler/landing/mirror.h"

/* The commits that the mirror has for one landing. Each is empty until it has been made. */
typedef struct {
    object_id_t change, candidate;
} made_t;

/* It starts as {0}. */
typedef struct {
    int64_t wakes;       /* The value of `lander.wakes` before the rest was read. */
    const char *project; /* Its name. */
    const char *trouble; /* What `reflex queue` shows, or NULL. */
    bool is_tip_awaited; /* A patch or a CI run waits for the tip. */
    /* The project has new settings that no fetch has tried, or that none has worked with. */
    bool is_check_due, has_check_failed;
    queue_t queue; /* Its `tip` is NULL before the first fetch. */

    arena_t arena;
    zhashx_t *made; /* It has a made_t under each entry's id. */
} line_t;

int line_load(line_t *self, const claim_t *claim, fault_t *fault);
void line_free(line_t *self);

/* Whether an entry's candidate has been offered to the remote, and has not landed. */
bool line_has_push(const line_t *self);

made_t *line_made(const line_t *self, const queue_entry_t *entry);
/* Forgets all that was made, because the mirror has lost a commit. */
void line_forget_made(line_t *self);

const char *line_stage_name(queue_stage_t stage);
