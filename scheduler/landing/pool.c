#include "scheduler/landing/pool.h"

#include <czmq.h>
#include <stdatomic.h>

#include "base/process.h"
#include "scheduler/landing/lander.h"
#include "scheduler/landing/mirror_folder.h"

/* A claim lasts this much longer than a lease, since the main thread has other work too. */
#define CLAIM_MARGIN_MS 2000

typedef struct {
    claim_t claim;
    mirror_folder_t *folder;
    pthread_t id;
    int64_t wakes; /* The value of `lander.wakes` at the last look. */
    atomic_bool has_ended;
} lander_thread_t;

struct lander_pool {
    connections_t *connections;
    mirror_folder_t *folder;
    zlistx_t *threads;
};

static void *run(void *argument)
{
    lander_thread_t *self = argument;
    if (!lander_run(&self->claim, self->folder))
        claim_abandon(&self->claim);
    self->has_ended = true;
    return NULL;
}

static void thread_free(lander_thread_t *self)
{
    mailbox_destroy(&self->claim.wakes);
    free(self);
}

static lander_thread_t *thread_new(lander_pool_t *pool, const settings_t *settings, row_t claimed)
{
    lander_thread_t *self = memory_new(1, sizeof(*self));
    self->folder = pool->folder;
    self->claim = (claim_t){settings, pool->connections, row_number(claimed, "project_id"),
                            row_number(claimed, "claim"), mailbox_new()};
    return self;
}

static void join_ended(lander_pool_t *self)
{
    LIST_EACH (lander_thread_t, thread, self->threads) {
        if (thread->has_ended && pthread_join(thread->id, NULL) == 0)
            thread_free(zlistx_detach_cur(self->threads));
    }
}

/* `standing` has the rows of lander_renew.sql. */
static void pass_on(lander_thread_t *thread, row_t standing)
{
    claim_t *claim = &thread->claim;
    ROWS_EACH (row, standing) {
        if (row_number(row, "project_id") != claim->project_id)
            continue;
        if (row_number(row, "claim") != claim->number) {
            mailbox_close(claim->wakes);
        } else if (row_number(row, "wakes") != thread->wakes) {
            thread->wakes = row_number(row, "wakes");
            mailbox_withdraw(claim->wakes, claim);
            mailbox_put(claim->wakes, claim);
        }
    }
}

int lander_pool_look(lander_pool_t *self, db_t *db, fault_t *fault)
{
    join_ended(self);
    array_t *projects = db_array(db, TYPE_BIGINT), *claims = db_array(db, TYPE_BIGINT);
    LIST_EACH (lander_thread_t, thread, self->threads) {
        array_add(projects, value_number(thread->claim.project_id));
        array_add(claims, value_number(thread->claim.number));
    }
    value_t claim_ms = value_number(db_settings(db)->lease_ms + CLAIM_MARGIN_MS);
    if (projects->count > 0) {
        row_t standing =
            db_query(db, lander_renew, value_array(projects), value_array(claims), claim_ms);
        LIST_EACH (lander_thread_t, thread, self->threads)
            pass_on(thread, standing);
    }
    /* A claim that gets no thread lapses, and is then taken again. */
    int r = 0;
    ROWS_EACH (claimed,
               db_query(db, lander_claim, value_array(projects), value_array(claims), claim_ms)) {
        lander_thread_t *thread = thread_new(self, db_settings(db), claimed);
        if (process_start_thread(&thread->id, run, thread, fault) == 0) {
            zlistx_add_end(self->threads, thread);
        } else {
            r = fault_wrap(fault, "cannot start a lander");
            thread_free(thread);
        }
    }
    return db_finish(db, r, fault);
}

int lander_pool_start(const settings_t *settings, lander_pool_t **ret_pool, fault_t *fault)
{
    lander_pool_t *self = memory_new(1, sizeof(*self));
    self->threads = zlistx_new();
    if (connections_new(settings, &self->connections, fault) < 0 ||
        mirror_folder_start(settings, self->connections, &self->folder, fault) < 0) {
        lander_pool_destroy(&self);
        return fault_code(fault);
    }
    *ret_pool = self;
    return 0;
}

void lander_pool_destroy(lander_pool_t **self_p)
{
    lander_pool_t *self = *self_p;
    if (!self)
        return;
    LIST_EACH (lander_thread_t, thread, self->threads)
        mailbox_close(thread->claim.wakes);
    LIST_EACH (lander_thread_t, thread, self->threads) {
        pthread_join(thread->id, NULL);
        thread_free(thread);
    }
    zlistx_destroy(&self->threads);
    mirror_folder_destroy(&self->folder);
    connections_destroy(&self->connections);
    memory_free(self_p);
}
