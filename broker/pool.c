#include "broker/pool.h"

#include "base/process.h"
#include "broker/serve.h"

#define IDLE_WAIT_MS 60000

typedef struct {
    pool_t *pool;
    db_t *db;
    pthread_t id;
} pool_thread_t;

struct pool {
    pool_serve_t *serve;
    mailbox_t *calls, *finished;
    pool_thread_t *threads;
    size_t count;
};

static void *run_thread(void *argument)
{
    pool_thread_t *thread = argument;
    thread->pool->serve(thread->db, thread->pool->calls, thread->pool->finished);
    return NULL;
}

int pool_new(const settings_t *settings, size_t thread_count, pool_serve_t *serve,
             mailbox_t *finished, local_news_t local_news, pool_t **ret_pool, fault_t *fault)
{
    pool_t *self = memory_new(1, sizeof(*self));
    *self =
        (pool_t){serve, mailbox_new(), finished, memory_new(thread_count, sizeof(pool_thread_t))};
    for (; self->count < thread_count; self->count++) {
        pool_thread_t *thread = &self->threads[self->count];
        thread->pool = self;
        int r = db_new(settings, &thread->db, fault);
        if (r == 0) {
            db_set_local_news(thread->db, local_news);
            r = process_start_thread(&thread->id, run_thread, thread, fault);
        }
        if (r < 0) {
            db_destroy(&thread->db);
            pool_destroy(&self);
            return r;
        }
    }
    *ret_pool = self;
    return 0;
}

void pool_destroy(pool_t **self_p)
{
    pool_t *self = *self_p;
    if (!self)
        return;
    mailbox_close(self->calls);
    for (size_t i = 0; i < self->count; i++) {
        pthread_join(self->threads[i].id, NULL);
        db_destroy(&self->threads[i].db);
    }
    for (call_t *call; (call = mailbox_take(self->calls));)
        call_destroy(&call);
    mailbox_destroy(&self->calls);
    free(self->threads);
    memory_free(self_p);
}

void pool_submit(pool_t *self, call_t *call)
{
    mailbox_put(self->calls, call);
}

void pool_serve_singly(db_t *db, mailbox_t *calls, mailbox_t *finished)
{
    while (!mailbox_is_closed(calls)) {
        call_t *call = mailbox_wait(calls, IDLE_WAIT_MS);
        if (!call)
            continue;
        if (operations[call->op].flags & REMEMBERED)
            db_begin(db);
        int r = serve_admit(call, db);
        call->status = db_finish(db, r < 0 ? r : serve_execute(call), &call->fault);
        serve_audit_refusal(call);
        mailbox_put(finished, call);
    }
}
