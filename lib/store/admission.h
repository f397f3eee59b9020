/* Admission decides whether a job may run, and gives it its limits and its grants.
 *
 * A job that has no reflex is admitted as it is queued. A reflex's job depends on what its source
 * declares, so it waits in the queue until that source has been inspected. */
#pragma once
#include "rules/flow/job_spec.h"
#include "store/db.h"

/* Returns -E2BIG if the spec is past one of the fleet's limits. Otherwise, for a job that has no
 * reflex, it gives the limits that the job gets. */
int admission_check_spec(const settings_t *settings, const job_spec_t *spec,
                         job_limits_t *ret_granted, fault_t *fault);

/* Decides on each job that waits for one of these sources, if that source is inspected. The job is
 * either refused, or gets its version, limits and grants and then waits for a worker or a person.
 */
void admission_decide(db_t *db, const array_t *source_ids);
