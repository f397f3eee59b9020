#include "scheduler/expiry.h"

#include "base/log.h"
#include "store/ending.h"
#include "store/job.h"
#include "store/lease.h"
#include "store/resident.h"

int expiry_take_leases(db_t *db, fault_t *fault)
{
    db_begin(db);
    ROWS_EACH (worker, db_query(db, worker_expire)) {
        CLEANUP(memory_free)
        char *reason =
            string_format("worker %.*s stopped answering", BYTES_FORMAT(row_bytes(worker, "name")));
        size_t count = lease_spend(db, (lease_t){row_number(worker, "id")}, bytes_of(reason));
        log_about((subject_t){.worker = row_bytes(worker, "name")}, "warning", "worker_expired",
                  "%s; %zu jobs taken back", reason, count);
    }
    resident_end_due(db);
    return db_finish(db, 0, fault);
}

static void end_as_lost(db_t *db, row_t job)
{
    const char *message =
        needs_have_effects(row_bytes(job, "needs"))
            ? db_format(db,
                        "%.*s; a run with real memory or the network is not tried again, and this "
                        "one may have had its effect",
                        ROW_FORMAT(job, "fault"))
            : db_format(db,
                        "the fleet gave up after %" PRId64
                        " attempts (REFLEX_ATTEMPTS); on the last, %.*s",
                        row_number(job, "spent"), ROW_FORMAT(job, "fault"));
    ending_record(db, row_value(job, "jobs"), OUTCOME_LOST, bytes_of("FleetFault"),
                  bytes_of(message));
    if (kind_parse(row_bytes(job, "kind")) == KIND_INSPECT)
        job_follow_inspection(db, row_number(job, "job_id"), OUTCOME_LOST);
    log_about((subject_t){row_number(job, "job_id")}, "warning", "job_lost", "%s", message);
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

static void explain_need(buffer_t *out, bytes_t need)
{
    bytes_t program = bytes_slice(need, strlen(NEED_BINARY), SIZE_MAX);
    buffer_join(out, "; ", bytes_of("no worker "));
    if (bytes_is(need, NEED_NETWORK))
        buffer_format(out, "offers the whole network: start one with ALLOW_EXTERNAL=True where "
                           "`reflex doctor` finds that possible, or list the hosts in the "
                           "reflex's ALLOW_EXTERNAL");
    else if (bytes_is(need, NEED_HOSTS))
        buffer_format(out, "is new enough for a reflex that names hosts: upgrade one");
    else if (bytes_is(need, NEED_MEMORY))
        buffer_format(out, "holds the main memory: start one with REFLEX_PRODUCTION_DIR");
    else
        buffer_format(out, "offers the program '%.*s': start one with it in REFLEX_BINARIES",
                      BYTES_FORMAT(program));
}

/* A reflex may not call llm() on these inputs, or may handle its failure. So when no worker has a
 * model, the jobs go on without one. Returns whether that was so. */
static bool withdraw_model(db_t *db, row_t group)
{
    if (!bytes_has_word(row_bytes(group, "missing"), bytes_of(NEED_MODEL)))
        return false;
    row_t jobs =
        db_query(db, admission_withdraw, row_value(group, "jobs"), value_string(NEED_MODEL));
    news_add_queued(db_news(db), (int64_t)rows_count(jobs), true);
    return true;
}

static void refuse_unplaceable(db_t *db, row_t group)
{
    CLEANUP(buffer_free) buffer_t message = {0};
    for (bytes_t rest = row_bytes(group, "missing"), need; bytes_split(&rest, ' ', &need);)
        explain_need(&message, need);
    if (message.size == 0)
        buffer_add(&message, row_bytes(group, "declined"));
    if (message.size == 0)
        buffer_format(&message, "no one worker offers all of these: %.*s",
                      ROW_FORMAT(group, "needs"));
    ending_record(db, row_value(group, "jobs"), OUTCOME_REFUSED, bytes_of(ERROR_UNAVAILABLE),
                  buffer_bytes(&message));
}

int expiry_refuse_hopeless(db_t *db, fault_t *fault)
{
    db_begin(db);
    ROWS_EACH (group, db_query(db, queue_unplaceable))
        if (!withdraw_model(db, group))
            refuse_unplaceable(db, group);
    ROWS_EACH (group, db_query(db, waiting_run_void))
        ending_record(db, row_value(group, "jobs"), OUTCOME_REFUSED, bytes_of("Void"),
                      bytes_of(db_format(db, "it can no longer be approved: %.*s; run it again",
                                         ROW_FORMAT(group, "void"))));
    db_news(db)->flows += (int64_t)rows_count(db_query(db, promotion_wake_void));
    return db_finish(db, 0, fault);
}
