/* State machines over rows. A step is one transaction under a lock, so any number of schedulers may
 * run, and any may be killed. */
#pragma once
#include "store/db.h"

typedef struct {
    const char *name;
    /* The `id` of each that can take a step. With `sweep`, also of those that take long to find. */
    row_t (*due)(db_t *db, bool sweep);
    /* Inside a transaction. With a `trouble`, the step is to end it for that. */
    int (*step)(db_t *db, int64_t id, const fault_t *trouble, fault_t *fault);
} flow_t;

extern const flow_t flow_promotion, flow_patch, flow_build;

/* A step for each that is due. One that fails holds up no other. */
int flows_advance(db_t *db, bool sweep, fault_t *fault);
