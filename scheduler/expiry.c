#include "scheduler/expiry.h"

#include "base/log.h"
#include "store/inspection.h"
#include "store/record.h"

int expiry_take_leases(db_t *db, fault_t *fault)
{
    db_begin(db);
    ROWS_EACH (worker, db_query(db, worker_expire)) {
        CLEANUP(memory_free)
        char *reason =
            string_format("worker %.*s stopped answering", BYTES_FORMAT(row_bytes(worker, "name")));
        size_t count = lease_spend(db, (lease_t){row_number(worker, "id")}, bytes_of(reason));
        log_warning("worker_expired", "%s; %zu jobs taken back", reason, count);
    }
    return db_finish(db, 0, fault);
}

static void end_as_lost(db_t *db, row_t job)
{
    CLEANUP(memory_free)
    char *message = string_format("the fleet gave up after %" PRId64
                                  " attempts (REFLEX_ATTEMPTS); on the last, %.*s",
                                  row_number(job, "spent"), BYTES_FORMAT(row_bytes(job, "fault")));
    record_end(db, row_value(job, "jobs"), OUTCOME_LOST, bytes_of("FleetFault"), bytes_of(message));
    if (bytes_is(row_bytes(job, "kind"), "inspect"))
        inspection_finish(db, row_number(job, "job_id"), OUTCOME_LOST);
    log_warning("job_lost", "job %" PRId64 ": %s", row_number(job, "job_id"), message);
}

int expiry_end_spent(db_t *db, fault_t *fault)
{
    bool all_ended = true;
    db_begin(db);
    ROWS_EACH (job, db_query(db, queue_spent)) {
        db_try_begin(db);
        end_as_lost(db, job);
        all_ended &= db_try_end(db, fault);
    }
    int r = db_finish(db, 0, fault);
    return r < 0 || all_ended ? r : fault_wrap(fault, "cannot end a job as lost");
}
