#include "broker/waiters.h"

#include <czmq.h>

#define RECENT_NEWS 64
/* This is longer than the longest time between a living worker's syncs. */
#define FORGET_WORKER_AFTER_MS 600000

typedef struct {
    peer_t peer;
    int64_t credit;
    int64_t heard_ms;
} waiting_worker_t;

struct waiters {
    waiters_actions_t actions;
    zlistx_t *held; /* call_t, the oldest first */
    size_t held_cost;
    int64_t expire_at_ms; /* no held call's wait ends before this */
    zhashx_t *workers;    /* waiting_worker_t, by id */
    news_t recent[RECENT_NEWS];
    uint64_t news_count;
};

waiters_t *waiters_new(waiters_actions_t actions)
{
    waiters_t *self = memory_new(1, sizeof(*self));
    *self = (waiters_t){actions, zlistx_new(), 0, INT64_MAX, zhashx_new()};
    zhashx_set_destructor(self->workers, (zhashx_destructor_fn *)memory_free);
    return self;
}

void waiters_destroy(waiters_t **self_p)
{
    waiters_t *self = *self_p;
    if (!self)
        return;
    LIST_EACH (call_t, call, self->held)
        call_destroy(&call);
    zlistx_destroy(&self->held);
    zhashx_destroy(&self->workers);
    memory_free(self_p);
}

void waiters_mark(const waiters_t *self, call_t *call)
{
    call->news_seen = self->news_count;
}

static bool concerns(const news_t *news, const call_t *call)
{
    if (call->awaited_job == AWAITS_CATALOG)
        return news->catalog > 0;
    return call->worker_id
               ? news->revoked > 0 || (news->queued > 0 && call->credit_left > 0)
               : news_covers(news, call->awaited_job) ||
                     (call->op == OP_run_logs && news_covers_logs(news, call->awaited_job));
}

/* Returns whether news for this call came while a thread had it, perhaps too late for its
 * statements to see. */
static bool missed_news(const waiters_t *self, const call_t *call)
{
    if (self->news_count - call->news_seen > RECENT_NEWS)
        return true;
    for (uint64_t i = call->news_seen; i < self->news_count; i++)
        if (concerns(&self->recent[i % RECENT_NEWS], call))
            return true;
    return false;
}

static void forget_silent_workers(waiters_t *self, int64_t now_ms)
{
    CLEANUP(zlistx_destroy) zlistx_t *ids = zhashx_keys(self->workers);
    LIST_EACH (char, id, ids)
        if (now_ms - ((waiting_worker_t *)zhashx_lookup(self->workers, id))->heard_ms >
            FORGET_WORKER_AFTER_MS)
            zhashx_delete(self->workers, id);
}

static void settle_sync(waiters_t *self, call_t *call, int64_t now_ms)
{
    waiting_worker_t *worker = memory_new(1, sizeof(*worker));
    *worker = (waiting_worker_t){call->peer, call->credit_left, now_ms};
    digits_t id = digits_of(call->worker_id);
    if (!zhashx_lookup(self->workers, id.text))
        forget_silent_workers(self, now_ms);
    zhashx_update(self->workers, id.text, worker);

    bool missed = missed_news(self, call);
    self->actions.answer(self->actions.context, call);
    if (missed)
        self->actions.wake(self->actions.context, &worker->peer);
}

/* Stops holding the call at the list's cursor, and returns it. */
static call_t *release(waiters_t *self)
{
    call_t *call = zlistx_detach_cur(self->held);
    self->held_cost -= call->cost;
    return call;
}

static void hold(waiters_t *self, call_t *call)
{
    zlistx_add_end(self->held, call);
    self->held_cost += call->cost;
    self->expire_at_ms = MIN(self->expire_at_ms, call->wait_until_ms);
    while (self->held_cost > HELD_COST_MAX && zlistx_first(self->held))
        self->actions.answer(self->actions.context, release(self));
}

void waiters_settle(waiters_t *self, call_t *call, int64_t now_ms)
{
    if (call->status == 0 && call->worker_id) {
        settle_sync(self, call, now_ms);
    } else if (call->status < 0 || !call->awaited_job || now_ms >= call->wait_until_ms) {
        self->actions.answer(self->actions.context, call);
    } else if (missed_news(self, call)) {
        self->actions.retry(self->actions.context, call);
    } else {
        hold(self, call);
    }
}

/* Wakes only as many workers as the new jobs need. If a lease was revoked it wakes them all, since
 * any of them may hold that lease. */
static void wake_workers(waiters_t *self, const news_t *news)
{
    zlistx_t *gone = zlistx_new();
    int64_t unplaced = news->queued;
    TABLE_EACH (waiting_worker_t, worker, self->workers) {
        if (!news->revoked && unplaced <= 0)
            break;
        if (!news->revoked && worker->credit == 0)
            continue;
        if (self->actions.wake(self->actions.context, &worker->peer))
            unplaced -= worker->credit;
        else
            zlistx_add_end(gone, (void *)zhashx_cursor(self->workers));
        worker->credit = 0;
    }
    LIST_EACH (char, id, gone)
        zhashx_delete(self->workers, id);
    zlistx_destroy(&gone);
}

void waiters_expect_job(waiters_t *self)
{
    wake_workers(self, &(news_t){.queued = 1});
}

void waiters_hear(waiters_t *self, const news_t *news)
{
    self->recent[self->news_count++ % RECENT_NEWS] = *news;
    wake_workers(self, news);
    LIST_EACH (call_t, call, self->held)
        if (concerns(news, call))
            self->actions.retry(self->actions.context, release(self));
}

int64_t waiters_expire(waiters_t *self, int64_t now_ms)
{
    if (now_ms < self->expire_at_ms)
        return self->expire_at_ms;
    self->expire_at_ms = INT64_MAX;
    LIST_EACH (call_t, call, self->held) {
        if (now_ms >= call->wait_until_ms)
            self->actions.answer(self->actions.context, release(self));
        else
            self->expire_at_ms = MIN(self->expire_at_ms, call->wait_until_ms);
    }
    return self->expire_at_ms;
}
