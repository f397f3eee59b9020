#include "scheduler/retention.h"

#include <math.h>
#include <pthread.h>

#include "base/log.h"
#include "base/mailbox.h"
#include "base/process.h"
#include "store/db.h"

#define EVERY_MS ((int64_t)3600 * 1000)
#define CHUNKS_EVERY_MS (24 * EVERY_MS)
#define RETRY_MS 60000
/* Each step is a short transaction, because one that stays open keeps the queue's dead rows from
 * being vacuumed. */
#define JOBS_A_STEP 1000

struct retention {
    db_t *db;
    mailbox_t *stop; /* Closing this stops the thread. */
    pthread_t thread;
    int64_t chunks_at_ms;
};

/* A step handles one page of the jobs whose ids follow `after`. It adds to `*removed`, and returns
 * a row with the columns `last` and `more`. */
typedef row_t step_t(db_t *db, value_t after, value_t days, int64_t *removed);

static row_t remove_logs(db_t *db, value_t after, value_t days, int64_t *removed)
{
    row_t page = db_query(db, retention_logs, after, value_number(JOBS_A_STEP), days);
    *removed += row_number(page, "removed");
    return page;
}

static row_t remove_jobs(db_t *db, value_t after, value_t days, int64_t *removed)
{
    row_t page = db_query(db, retention_jobs_lock, after, value_number(JOBS_A_STEP), days);
    *removed += row_number(db_query(db, retention_jobs_remove, row_value(page, "jobs")), "removed");
    return page;
}

/* Takes steps from the oldest job on. Ids grow with time, so the walk stops at the first page whose
 * jobs are all too young. */
static int walk(retention_t *self, step_t *step, double days, int64_t *removed, fault_t *fault)
{
    int64_t after = 0;
    for (bool more = !isnan(days); more && !mailbox_is_closed(self->stop);) {
        db_begin(self->db);
        row_t page = step(self->db, value_number(after), value_real(days), removed);
        after = row_number(page, "last");
        more = row_number(page, "more");
        if (db_finish(self->db, 0, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

/* Removes the chunks that nothing refers to. This reads all of history in one snapshot, so it is
 * done seldom. */
static int remove_chunks(retention_t *self, int64_t *ret_removed, fault_t *fault)
{
    db_begin_scans(self->db, 0);
    if (row_number(db_query(self->db, retention_take_turn), "is_ours")) {
        db_query(self->db, retention_ci_runs, value_real(db_settings(self->db)->keep_runs_days));
        *ret_removed = row_number(db_query(self->db, retention_chunks), "removed");
    }
    self->chunks_at_ms = clock_ms() + CHUNKS_EVERY_MS;
    return db_finish(self->db, 0, fault);
}

static int pass(retention_t *self, fault_t *fault)
{
    const settings_t *settings = db_settings(self->db);
    int64_t jobs = 0, logs = 0, chunks = 0;
    if (walk(self, remove_jobs, settings->keep_runs_days, &jobs, fault) < 0 ||
        walk(self, remove_logs, settings->keep_logs_days, &logs, fault) < 0)
        return fault_code(fault);
    db_query(self->db, retention_residents, value_real(settings->keep_logs_days),
             value_real(settings->keep_runs_days));
    db_query(self->db, retention_test_suites, value_real(settings->keep_runs_days));
    if (db_finish(self->db, 0, fault) < 0)
        return fault_code(fault);
    if (!isnan(settings->keep_runs_days) && clock_ms() >= self->chunks_at_ms &&
        !mailbox_is_closed(self->stop) && remove_chunks(self, &chunks, fault) < 0)
        return fault_code(fault);
    log_info("retention",
             "removed %" PRId64 " jobs, the logs of %" PRId64 " more, and %" PRId64 " chunks", jobs,
             logs, chunks);
    return 0;
}

static void *run(void *argument)
{
    retention_t *self = argument;
    while (!mailbox_is_closed(self->stop)) {
        fault_t fault;
        bool failed = pass(self, &fault) < 0;
        if (failed)
            log_warning("retention_failed", "%s", fault.message);
        mailbox_wait(self->stop, failed ? RETRY_MS : EVERY_MS);
    }
    return NULL;
}

static void release(retention_t **self_p)
{
    db_destroy(&(*self_p)->db);
    mailbox_destroy(&(*self_p)->stop);
    memory_free(self_p);
}

int retention_start(const settings_t *settings, retention_t **ret_retention, fault_t *fault)
{
    if (isnan(settings->keep_runs_days) && isnan(settings->keep_logs_days))
        return 0;
    retention_t *self = memory_new(1, sizeof(*self));
    self->stop = mailbox_new();
    int r = db_new(settings, &self->db, fault);
    if (r == 0)
        r = process_start_thread(&self->thread, run, self, fault);
    if (r < 0)
        release(&self);
    else
        *ret_retention = self;
    return r;
}

void retention_destroy(retention_t **self_p)
{
    if (!*self_p)
        return;
    mailbox_close((*self_p)->stop);
    pthread_join((*self_p)->thread, NULL);
    release(self_p);
}
