/* The zygotes that one slot keeps warm: a plain one, and a few that have imported modules or have
 * grants. Only that slot's thread uses them. */
#pragma once
#include "worker/slot/zygote.h"

typedef struct zygotes zygotes_t;

zygotes_t *zygotes_new(const host_t *host);
void zygotes_destroy(zygotes_t **self_p);

/* Starts the plain zygote if it is missing, and ends those that have long been idle. */
void zygotes_maintain(zygotes_t *self);

/* Starts a zygote of this profile if there is none, without waiting for it, and keeps it for an
 * hour. */
void zygotes_keep_warm(zygotes_t *self, profile_t profile);

/* Opens a cell of exactly this profile. */
int zygotes_open(zygotes_t *self, profile_t profile, cell_t *cell, fault_t *fault);
/* Opens a cell for a reflex whose imports are the profile's modules. The cell comes from a zygote
 * that has imported them. If there is none, it comes from a zygote without them, until the same
 * imports have come often enough to get a zygote of their own. */
int zygotes_open_for_imports(zygotes_t *self, profile_t profile, cell_t *cell, fault_t *fault);

/* Ends a zygote after one of its cells has failed. */
void zygotes_discard(zygotes_t *self, zygote_t *zygote);
