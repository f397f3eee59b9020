/* Whether a job whose source has been inspected may run. */
#pragma once
#include "store/db.h"

/* Each job that waits for one of these sources, if that one is inspected, is either given its
 * version and its limits and its grants, and then waits for a worker or a person; or it is refused.
 */
void admission_decide(db_t *db, const array_t *source_ids);
