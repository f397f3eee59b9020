/* Who is waiting for news: clients whose request is held, and workers with room for jobs. This is
 * all that a broker remembers, and losing it costs only a short delay. No I/O and no clock. */
#pragma once
#include "broker/call.h"

/* Past this, those that have been held longest are answered early, and ask again. So waiting takes
 * at most half of the memory for clients' requests, and makes nobody hear "busy". */
#define HELD_COST_MAX (16 * MIB)

typedef struct waiters waiters_t;

typedef struct {
    void (*retry)(void *context, call_t *call);        /* there may be more to say now */
    void (*answer)(void *context, call_t *call);       /* send the reply that it has */
    bool (*wake)(void *context, const peer_t *worker); /* false if it is gone */
    void *context;
} waiters_actions_t;

waiters_t *waiters_new(waiters_actions_t actions);
void waiters_destroy(waiters_t **self_p);

/* Before a call goes to a thread. News that comes from then on is not missed. */
void waiters_mark(const waiters_t *self, call_t *call);
/* After it has come back: answers it, retries it or holds it. */
void waiters_settle(waiters_t *self, call_t *call, int64_t now_ms);

void waiters_hear(waiters_t *self, const news_t *news);
/* Wakes one worker ahead of the news, so that its sync can share a submission's transaction. */
void waiters_expect_job(waiters_t *self);
/* Answers the calls whose wait is over. Returns when to call again, or INT64_MAX. */
int64_t waiters_expire(waiters_t *self, int64_t now_ms);
