/* What becomes of the jobs of a worker that has gone silent. Any number of schedulers may do this
 * at once. */
#pragma once
#include "store/db.h"

/* Takes their leases back, at the cost of one attempt each. */
int expiry_take_leases(db_t *db, fault_t *fault);

/* Ends as `lost` the jobs that have no attempt left. */
int expiry_end_spent(db_t *db, fault_t *fault);
