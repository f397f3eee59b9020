/* Takes promotions through their stages. A step is one transaction under its reflex's lock, so any
 * number of schedulers may run, and any may be killed. */
#pragma once
#include "store/db.h"

/* A step for each promotion whose jobs have finished; with `sweep`, also for those that wait for a
 * person and have become void. One that fails holds up no other. */
int promotions_advance(db_t *db, bool sweep, fault_t *fault);
