/* Ending jobs that would otherwise wait for ever. Any number of schedulers may do this at once. */
#pragma once
#include "store/db.h"

/* Takes back the leases of workers that have gone silent, at the cost of one attempt each. */
int expiry_take_leases(db_t *db, fault_t *fault);

/* Ends as `lost` the jobs that have no attempt left. */
int expiry_end_spent(db_t *db, fault_t *fault);

/* Refuses the jobs that no worker can run, and those whose approval can no longer be given. */
int expiry_refuse_hopeless(db_t *db, fault_t *fault);
