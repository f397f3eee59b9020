#include "store/schema_guard.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/process.h"
#include "store/migrate.h"
#include "store/schema.h"

#define PROBE_EVERY_MS 1000

struct schema_guard {
    db_t *db;
    mailbox_t *stop; /* Closing this stops the thread. */
    pthread_t thread;
    fault_t fault;
    atomic_bool is_outdated; /* Once this is set, `fault` no longer changes. */
};

static int probe(db_t *db, fault_t *fault)
{
    row_t applied = db_query(db, schema_probe, SCHEMA_LOCK);
    int r = schema_check(applied, fault);
    if (r == 0 && row_number(applied, "is_migrating"))
        r = schema_refuse_migrating(fault);
    return db_finish(db, r, fault);
}

/* Any other failure is an outage, which the daemon's other threads report. */
static void *run(void *argument)
{
    schema_guard_t *self = argument;
    while (!self->is_outdated) {
        mailbox_wait(self->stop, PROBE_EVERY_MS);
        if (mailbox_is_closed(self->stop))
            return NULL;
        self->is_outdated = probe(self->db, &self->fault) == FAULT_OUTDATED;
    }
    kill(getpid(), SIGTERM);
    return NULL;
}

static void release(schema_guard_t **self_p)
{
    db_destroy(&(*self_p)->db);
    mailbox_destroy(&(*self_p)->stop);
    memory_free(self_p);
}

int schema_guard_start(const settings_t *settings, int signals_fd, schema_guard_t **ret_guard,
                       fault_t *fault)
{
    schema_guard_t *self = memory_new(1, sizeof(*self));
    self->stop = mailbox_new();
    if (db_new_for_schema(settings, &self->db, fault) < 0 ||
        migrate_when_reachable(self->db, signals_fd, fault) < 0 ||
        process_start_thread(&self->thread, run, self, fault) < 0) {
        release(&self);
        return fault_code(fault);
    }
    *ret_guard = self;
    return 0;
}

void schema_guard_destroy(schema_guard_t **self_p)
{
    if (!*self_p)
        return;
    mailbox_close((*self_p)->stop);
    pthread_join((*self_p)->thread, NULL);
    release(self_p);
}

const fault_t *schema_guard_fault(schema_guard_t *self, const fault_t *otherwise)
{
    return self && self->is_outdated ? &self->fault : otherwise;
}
