/* The zygotes that one slot keeps warm: a plain one, and a few that hold imports. */
#pragma once
#include "worker/slot/zygote.h"

typedef struct zygotes zygotes_t;

zygotes_t *zygotes_new(const host_t *host);
void zygotes_destroy(zygotes_t **self_p);

/* Starts the plain one if it is missing, and ends those that have long been idle. */
void zygotes_maintain(zygotes_t *self);

/* Starts one of this profile if there is none, without waiting for it, and keeps it for longer. */
void zygotes_keep_warm(zygotes_t *self, profile_t profile);

/* Opens a cell of exactly this profile. */
int zygotes_open(zygotes_t *self, profile_t profile, cell_t *cell, fault_t *fault);
/* Opens a cell for a reflex whose imports are the profile's modules: from a zygote that has them,
 * or from a new one if they keep coming, or else from one that has none. */
int zygotes_open_for_imports(zygotes_t *self, profile_t profile, cell_t *cell, fault_t *fault);

/* After a failure of one of its cells. */
void zygotes_discard(zygotes_t *self, zygote_t *zygote);
