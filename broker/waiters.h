/* Keeps track of who is waiting for news: clients whose call is held until a job ends, and workers
 * that could take more jobs. When news comes, a held call is served again and a worker is woken. A
 * broker that dies loses only a short delay with this table.
 *
 * The broker's loop alone uses this module. It does no I/O and reads no clock. */
#pragma once
#include "broker/call.h"

/* When held calls take more memory than this, the oldest are answered early, and their clients ask
 * again. So waiting takes at most half of the memory for clients' requests, and never makes the
 * broker busy. */
#define HELD_COST_MAX (16 * MIB)

typedef struct waiters waiters_t;

typedef struct {
    void (*retry)(void *context, call_t *call);        /* serves the call again */
    void (*answer)(void *context, call_t *call);       /* sends the call's present reply */
    bool (*wake)(void *context, const peer_t *worker); /* false if the worker is gone */
    void *context;
} waiters_actions_t;

waiters_t *waiters_new(waiters_actions_t actions);
void waiters_destroy(waiters_t **self_p);

/* Call this before a call goes to a thread, so that news which comes meanwhile is not missed. */
void waiters_mark(const waiters_t *self, call_t *call);
/* Takes a call that has come back from a thread, and answers, retries or holds it. */
void waiters_settle(waiters_t *self, call_t *call, int64_t now_ms);

/* Retries the held calls that the news concerns, and wakes workers for its jobs. */
void waiters_hear(waiters_t *self, const news_t *news);
/* Wakes one worker ahead of the news, so that its sync can share a submission's transaction. */
void waiters_expect_job(waiters_t *self);
/* Answers the calls whose wait is over. Returns when to call again, or INT64_MAX. */
int64_t waiters_expire(waiters_t *self, int64_t now_ms);
