#include "broker/pool.h"

#include "base/process.h"

#define IDLE_WAIT_MS 60000

typedef struct {
    pool_t *pool;
    db_t *db;
    pthread_t thread;
} member_t;

struct pool {
    pool_serve_t *serve;
    mailbox_t *calls, *finished;
    member_t *members;
    size_t count;
};

static void *run_member(void *argument)
{
    member_t *member = argument;
    member->pool->serve(member->db, member->pool->calls, member->pool->finished);
    return NULL;
}

int pool_new(const settings_t *settings, size_t thread_count, pool_serve_t *serve,
             mailbox_t *finished, herald_t herald, pool_t **ret_pool, fault_t *fault)
{
    pool_t *self = memory_new(1, sizeof(*self));
    *self = (pool_t){serve, mailbox_new(), finished, memory_new(thread_count, sizeof(member_t))};
    for (; self->count < thread_count; self->count++) {
        member_t *member = &self->members[self->count];
        member->pool = self;
        int r = db_new(settings, &member->db, fault);
        if (r == 0) {
            db_set_herald(member->db, herald);
            r = process_start_thread(&member->thread, run_member, member, fault);
        }
        if (r < 0) {
            db_destroy(&member->db);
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
        pthread_join(self->members[i].thread, NULL);
        db_destroy(&self->members[i].db);
    }
    for (call_t *call; (call = mailbox_take(self->calls));)
        call_destroy(&call);
    mailbox_destroy(&self->calls);
    free(self->members);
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
        int r = call_admit(call, db);
        call->status = db_finish(db, r < 0 ? r : call_execute(call), &call->fault);
        call_audit_refusal(call);
        mailbox_put(finished, call);
    }
}
